"""The memory that a query takes, as Linux reports it."""

import os
import re
import threading
from pathlib import Path
from typing import Self

SAMPLE_SECONDS = 0.001

SHARED_SEGMENT = re.compile(r"^(\w+)-(\w+) .* /dev/shm/PostgreSQL\.(\d+)", re.MULTILINE)


def all_processes() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


def process_file(pid: int, name: str) -> str:
    """Empty once the process has ended."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except OSError:
        return ""


def status_field(pid: int, name: str) -> int | None:
    fields = process_file(pid, "status").partition(f"\n{name}:")[2].split()
    return int(fields[0]) if fields else None


def private_bytes(pid: int) -> int | None:
    """Resident anonymous memory, which leaves out shared_buffers and mapped files."""
    kilobytes = status_field(pid, "RssAnon")
    return None if kilobytes is None else kilobytes * 1024


def segment_bytes(pid: int) -> int:
    """The dynamic shared memory that a backend has mapped."""
    segments = SHARED_SEGMENT.findall(process_file(pid, "maps"))
    return sum(int(end, 16) - int(start, 16) for start, end, _ in segments)


class PeakMemory:
    """The most by which a process grows during the `with` block.

    Sampled, because the kernel's own high-water mark counts shared memory too.
    """

    def __init__(self, pid: int) -> None:
        self.growth: int | None = None
        self._pid = pid
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample_until_done)

    def __enter__(self) -> Self:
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


class PeakParallelMemory(PeakMemory):
    """The same for a leader, its largest worker, and the segments that they share.

    A worker's growth is over the postmaster, of which it starts as a copy.
    """

    def __init__(self, pid: int) -> None:
        super().__init__(pid)
        self.worker_growth = self.shared_growth = 0
        self._postmaster = status_field(pid, "PPid") or 0
        self._worker_baseline = private_bytes(self._postmaster) or 0
        self._shared_baseline = segment_bytes(pid)
        self._older = all_processes()

    def _sample(self) -> None:
        super()._sample()
        workers = [
            pid
            for pid in all_processes() - self._older
            if status_field(pid, "PPid") == self._postmaster
        ]
        for pid in workers:
            private = (private_bytes(pid) or 0) - self._worker_baseline
            self.worker_growth = max(self.worker_growth, private)
        shared = max(map(segment_bytes, [self._pid, *workers])) - self._shared_baseline
        self.shared_growth = max(self.shared_growth, shared)
