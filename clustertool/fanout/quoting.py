"""Quoting that holds in any login shell."""

import re
import shlex


def quote_pattern(pattern: str, wildcards: bool = True) -> str:
    """Leaves wildcards and a leading ~ to sh, and nothing else."""
    home = re.match(r"~[\w.-]*(/|$)|", pattern, re.ASCII)
    assert home
    rest = pattern[home.end() :]
    parts = re.split(r"([*?]|\[[!^]?[\w.-]+\])", rest, flags=re.ASCII) if wildcards else [rest]
    quoted = [
        part.replace("[^", "[!") if index % 2 else part and shlex.quote(part)
        for index, part in enumerate(parts)
    ]
    return home[0] + "".join(quoted)


def in_sh(script: str) -> str:
    """Has sh run the script, whatever the login shell: tcsh takes no `!` or newline literally in quotes."""
    words = [script]
    if "\n" in script:
        words = ['eval "$(printf %b "$0")"', script.replace("\\", "\\\\").replace("\n", "\\n")]
    return "/bin/sh -c " + shlex.join(words).replace("!", "'\\!'")
