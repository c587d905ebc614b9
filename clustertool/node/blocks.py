"""A role's marked block in a file that it shares with others."""

from __future__ import annotations

from clustertool.node.failure import Failure


def _markers(role: str) -> tuple[bytes, bytes]:
    return f"# BEGIN clustertool {role}".encode(), f"# END clustertool {role}".encode()


def _split(text: bytes, role: str, path: str) -> tuple[bytes, bytes | None, bytes]:
    """What stands before the block, in it and after it."""
    lines = text.splitlines(keepends=True)
    begins, ends = (
        [number for number, line in enumerate(lines) if line.strip() == marker] for marker in _markers(role)
    )
    if not begins and not ends:
        return text, None, b""
    if len(begins) != 1 or len(ends) != 1 or ends < begins:
        line = (begins + ends)[0] + 1
        raise Failure(f"{path}:{line}: the BEGIN and END lines of clustertool's {role} block don't pair up")
    begin, end = begins[0], ends[0]
    return b"".join(lines[:begin]), b"".join(lines[begin + 1 : end]), b"".join(lines[end + 1 :])


def find(text: bytes, role: str, path: str) -> bytes | None:
    return _split(text, role, path)[1]


def without(text: bytes, role: str, path: str) -> bytes:
    before, _, after = _split(text, role, path)
    return before + after


def insert(text: bytes, role: str, path: str, content: bytes, position: str) -> bytes:
    """A block that is there already keeps its place."""
    before, present, after = _split(text, role, path)
    if present is None and position == "top":
        before, after = b"", text
    if before and not before.endswith(b"\n"):
        before += b"\n"
    begin, end = _markers(role)
    return before + begin + b"\n" + content + end + b"\n" + after
