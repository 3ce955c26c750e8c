"""Just enough of the wire protocol to run a named portal a few rows at a time.

JDBC's fetch size does that, and libpq cannot.
"""

import socket
import struct

from support.cluster import PORT, SUPERUSER, Cluster

PROTOCOL_VERSION = 3 << 16


def strings(*values: str) -> bytes:
    return b"".join(value.encode() + b"\0" for value in values)


def columns_of(row: bytes) -> list[str]:
    """The values of a DataRow without NULLs."""
    values, rest = [], row[2:]
    while rest:
        end = 4 + int.from_bytes(rest[:4])
        values.append(rest[4:end].decode())
        rest = rest[end:]
    return values


class Wire:
    def __init__(self, cluster: Cluster, database: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(cluster.socket_directory / f".s.PGSQL.{PORT}"))
        self.replies = self.socket.makefile("rb")
        options = strings("user", SUPERUSER, "database", database, "")
        self._send(b"", struct.pack("!i", PROTOCOL_VERSION) + options)
        self._rows()

    def __enter__(self) -> "Wire":
        return self

    def __exit__(self, *exception: object) -> None:
        self.replies.close()
        self.socket.close()

    def query(self, text: str) -> list[list[str]]:
        self._send(b"Q", strings(text))
        return self._rows()

    def bind(self, portal: str, text: str) -> None:
        self._send(b"P", strings("", text) + bytes(2))
        self._send(b"B", strings(portal, "") + bytes(6))

    def execute(self, portal: str, count: int) -> list[list[str]]:
        self._send(b"E", strings(portal) + struct.pack("!i", count))
        self._send(b"S", b"")
        return self._rows()

    def _send(self, kind: bytes, body: bytes) -> None:
        self.socket.sendall(kind + struct.pack("!i", len(body) + 4) + body)

    def _rows(self) -> list[list[str]]:
        """Reads until the server is ready again."""
        rows = []
        while True:
            kind, length = struct.unpack("!ci", self.replies.read(5))
            body = self.replies.read(length - 4)
            if kind == b"E":
                raise RuntimeError(body.replace(b"\0", b" ").decode())
            if kind == b"D":
                rows.append(columns_of(body))
            if kind == b"Z":
                return rows
