"""Declared variables as shell code. `$NAME` and `${NAME}` expand, `$$` is a dollar, and the rest is text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from clustertool.model.sections.base import Script

_REFERENCE = re.compile(r"\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})", re.ASCII)


def numbered(scripts: Sequence[Script]) -> list[Script]:
    """Names that sort in the declared order, and differ even where the base names don't."""
    return [Script(f"{index:03}-{script.name}", script.text) for index, script in enumerate(scripts, 1)]


def export(name: str, value: str) -> str:
    """A search path that extends itself does so once, however deeply shells nest, and with no empty entry."""
    lines = []
    for addition, is_prefix in _extensions(name, value):
        word = _sh_word(addition)
        extended = f'{word}"${{{name}:+:${name}}}"' if is_prefix else f'"${{{name}:+${name}:}}"{word}'
        lines.append(f'case ":${{{name}-}}:" in *:{word}:*) ;; *) export {name}={extended} ;; esac')
    return "\n".join(lines) or f"export {name}={_sh_word(value)}"


def setenv(name: str, value: str) -> str:
    """As `export`, for csh, which stops at a variable that is not set."""
    lines = []
    for addition, is_prefix in _extensions(name, value):
        word, old = _csh_word(addition), f'"`printenv {name}`"'
        extended = f"{word}:{old}" if is_prefix else f"{old}:{word}"
        lines += [
            f'if ({old} == "") setenv {name} {word}',
            f"echo :{old}: | grep -qF :{word}: || setenv {name} {extended}",
        ]
    return "\n".join(lines) or f"setenv {name} {_csh_word(value)}"


def csh_quote(text: str) -> str:
    return "'" + text.replace("'", "'\\''").replace("!", "\\!") + "'"


def _extensions(name: str, value: str) -> Iterator[tuple[str, bool]]:
    """What `BEFORE:$NAME:AFTER` adds, and whether in front."""
    entries = value.replace(f"${{{name}}}:", f"${name}:").split(":")
    entries[-1] = f"${name}" if entries[-1] == f"${{{name}}}" else entries[-1]
    if f"${name}" in entries:
        index = entries.index(f"${name}")
        for added, is_prefix in ((entries[:index], True), (entries[index + 1 :], False)):
            if any(added):
                yield ":".join(added), is_prefix


def _pieces(value: str) -> Iterator[tuple[str, str | None]]:
    """Runs of text, each with the variable that follows it."""
    start = 0
    for match in _REFERENCE.finditer(value):
        variable = match[1] or match[2]
        yield value[start : match.start()] + ("" if variable else "$"), variable
        start = match.end()
    yield value[start:], None


def _sh_word(value: str) -> str:
    parts = (
        re.sub(r'([\\"`$])', r"\\\1", text) + (f"${{{variable}-}}" if variable else "")
        for text, variable in _pieces(value)
    )
    return '"' + "".join(parts) + '"'


def _csh_word(value: str) -> str:
    return "".join(
        csh_quote(text) + (f'"`printenv {variable}`"' if variable else "")
        for text, variable in _pieces(value)
    )
