"""A node's identity: its name and its whole bundle, secrets included."""

from __future__ import annotations

from clustertool.node import codec, entries, journal
from clustertool.node.failure import Failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clustertool.node.wire import WantedRole

FORMAT = 1
# It stays here from when it is fetched until all of it has taken effect.
PENDING = f"{journal.HOME}/identity"


class Identity:
    def __init__(self, data: bytes) -> None:
        """`data` is as clustertool.node.boot.identities.answer makes it."""
        self.data = data
        line, newline, rest = data.partition(b"\n")
        if not newline:
            raise ConnectionError("the identity was cut short")
        header: dict[str, Any] = codec.loads(line)
        if header["format"] > FORMAT:
            raise Failure("this image is too old for the boot node's clustertool: build it again")
        if sum(header["sizes"].values()) != len(rest):
            raise ConnectionError("the identity was cut short")
        self.name: str = header["name"]
        self.machine_id: str = header["machine_id"]
        self.serial: int = header["serial"]
        self.roles: list[WantedRole] = header["roles"]
        for role in self.roles:
            for file in role["files"]:  # JSON has no tuples.
                file["actions"] = [(verb, argument) for verb, argument in file["actions"]]
        self.contents: dict[str, bytes] = {}
        start = 0
        for digest, size in header["sizes"].items():
            self.contents[digest] = rest[start : start + size]
            start += size

    def content_of(self, path: str) -> bytes:
        for role in self.roles:
            for file in role["files"]:
                if file["path"] == path:
                    return self.contents[file["digest"]]
        raise Failure(f"the identity of {self.name} has no {path}")

    def without_secrets(self, text: str) -> str:
        """A validator may quote a line, and what a boot says is on the console and in `status`."""
        import re

        files = (file for role in self.roles for file in role["files"] if file["secret"])
        contents = "\n".join(self.contents[file["digest"]].decode(errors="replace") for file in files)
        # The node does not know which part of a file is the secret, so any long word may be.
        for word in sorted(set(re.findall(r"""[^\s=:"']{6,}""", contents)), key=len, reverse=True):
            text = text.replace(word, "<secret>")
        return text

    def keep(self) -> None:
        with journal.Lock(create=True):
            entries.write_private(PENDING, self.data)


def pending() -> Identity | None:
    entry = entries.read(PENDING)
    return Identity(entry.content) if entry else None
