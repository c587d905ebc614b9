"""Reading cluster.yml and the files that it names."""

from __future__ import annotations

import os
from pathlib import Path

from clustertool.model.problems import BadValueError, quoted

MAX_FILE_BYTES = 32 * 2**20


class SiteFiles:
    """Reads below the cluster's directory, and keeps what it read for the history."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.contents: dict[str, bytes] = {}

    def shown(self, name: str) -> str:
        return str(self.directory / name)

    def read(self, name: str) -> str:
        """The text, with Unix line ends."""
        relative = os.path.normpath(name)
        if os.path.isabs(relative) or relative.split("/")[0] == "..":
            hint = "copy or link it there, and give the path from there"
            raise BadValueError(f"{quoted(name)} lies outside the cluster file's directory", hint)
        if relative not in self.contents:
            self.contents[relative] = self._read_bytes(relative)
        try:
            text = self.contents[relative].decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise BadValueError(
                f"{quoted(name)} is not UTF-8 text (line {line})", "save it as UTF-8"
            ) from None
        if "\0" in text:
            raise BadValueError(f"{quoted(name)} is not UTF-8 text: it holds NUL bytes", "save it as UTF-8")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def _read_bytes(self, name: str) -> bytes:
        try:
            with open(self.directory / name, "rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            hint = "paths start from the cluster file's directory"
            raise BadValueError(f"cannot read {quoted(name)}: {error.strerror}", hint) from None
        if len(content) > MAX_FILE_BYTES:
            raise BadValueError(f"{quoted(name)} is larger than {MAX_FILE_BYTES >> 20} MiB")
        return content
