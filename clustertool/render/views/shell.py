"""Declared variables as shell code. `$NAME` and `${NAME}` expand, `$$` is a dollar, and the rest is text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from clustertool.model.sections.base import Script

_REFERENCE = re.compile(r"\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})", re.ASCII)
_CSH_COPY = "_clustertool_of_"


def numbered(scripts: Sequence[Script]) -> list[Script]:
    """Names that sort in the declared order, and differ even where the base names don't."""
    return [Script(f"{index:03}-{script.name}", script.text) for index, script in enumerate(scripts, 1)]


def export(name: str, value: str) -> str:
    """A search path that extends itself does so once, however deeply shells nest, and with no empty entry."""
    lines = []
    for addition, is_prefix in extensions(name, value):
        word = _sh_word(addition)
        extended = f'{word}"${{{name}:+:${name}}}"' if is_prefix else f'"${{{name}:+${name}:}}"{word}'
        lines.append(f'case ":${{{name}-}}:" in *:{word}:*) ;; *) export {name}={extended} ;; esac')
    return "\n".join(lines) or f"export {name}={_sh_word(value)}"


def setenv(name: str, value: str) -> str:
    """As `export`, for csh, which stops at a variable that is not set. It starts no process."""
    lines = []
    for variable in dict.fromkeys(variable for _, variable in pieces(value) if variable):
        copy = f"{_CSH_COPY}{variable}"
        lines += [f'set {copy} = ""', f"if ($?{variable}) then", f"    set {copy} = ${variable}:q", "endif"]
    has_copies = bool(lines)
    old = f"${{{_CSH_COPY}{name}:q}}"
    added = list(extensions(name, value))
    for addition, is_prefix in added:
        word, pattern = _csh_word(addition), _csh_word(re.sub(r"[*?\[]", r"[\g<0>]", addition))
        lines += [
            f'if ({old} == "") set {_CSH_COPY}{name} = {word}',
            f"if (:{old}: !~ *:{pattern}:*) set {_CSH_COPY}{name} = "
            + (f"{word}:{old}" if is_prefix else f"{old}:{word}"),
        ]
    lines.append(f"setenv {name} {old if added else _csh_word(value)}")
    return "\n".join([*lines, f"unset {_CSH_COPY}*"] if has_copies else lines)


def csh_quote(text: str) -> str:
    return "'" + text.replace("'", "'\\''").replace("!", "\\!") + "'"


def extensions(name: str, value: str) -> Iterator[tuple[str, bool]]:
    """What `BEFORE:$NAME:AFTER` adds, and whether in front."""
    entries = value.replace(f"${{{name}}}:", f"${name}:").split(":")
    entries[-1] = f"${name}" if entries[-1] == f"${{{name}}}" else entries[-1]
    if f"${name}" in entries:
        index = entries.index(f"${name}")
        for added, is_prefix in ((entries[:index], True), (entries[index + 1 :], False)):
            if any(added):
                yield ":".join(added), is_prefix


def pieces(value: str) -> Iterator[tuple[str, str | None]]:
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
        for text, variable in pieces(value)
    )
    return '"' + "".join(parts) + '"'


def _csh_word(value: str) -> str:
    return "".join(
        csh_quote(text) + (f"${{{_CSH_COPY}{variable}:q}}" if variable else "")
        for text, variable in pieces(value)
    )
