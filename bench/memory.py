"""A process's private memory, as Linux reports it."""

import threading
from pathlib import Path

SAMPLE_SECONDS = 0.001


def private_bytes(pid: int) -> int | None:
    """Resident anonymous memory, which leaves out shared_buffers and mapped files."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return None
    fields = status.partition("RssAnon:")[2].split()
    return int(fields[0]) * 1024 if fields else None


class PeakMemory:
    """The most by which a process grows during the `with` block.

    Sampled, because the kernel's own high-water mark counts shared memory too.
    """

    def __init__(self, pid: int) -> None:
        self.growth: int | None = None
        self._pid = pid
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample_until_done)

    def __enter__(self) -> "PeakMemory":
        self._baseline = private_bytes(self._pid)
        self._sampler.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        self._sampler.join()
        self._sample()

    def _sample_until_done(self) -> None:
        while not self._done.wait(SAMPLE_SECONDS):
            self._sample()

    def _sample(self) -> None:
        now = private_bytes(self._pid)
        if now is not None and self._baseline is not None:
            self.growth = max(self.growth or 0, now - self._baseline)
