"""Keeps secrets out of text that comes back from nodes, such as a validator quoting a line."""

from __future__ import annotations

from collections.abc import Iterable

HIDDEN = "<secret>"
# A shorter line of a longer secret, such as a lone brace, would hide ordinary text and nothing else.
SHORTEST_LINE = 6
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}


class Redactor:
    def __init__(self, secrets: Iterable[bytes]) -> None:
        texts = [secret.decode(errors="replace").strip() for secret in secrets]
        lines = (line.strip() for text in texts for line in text.splitlines())
        parts = {*filter(None, texts), *(line for line in lines if len(line) >= SHORTEST_LINE)}
        self._parts = sorted(parts, key=len, reverse=True)
        self._seen: dict[str, str] = {}

    def __call__(self, text: str) -> str:
        """The text without secrets, and without characters that would steer a terminal."""
        if text not in self._seen:
            clean = text
            for part in self._parts:
                clean = clean.replace(part, HIDDEN)
            self._seen[text] = clean.translate(_CONTROLS)
        return self._seen[text]
