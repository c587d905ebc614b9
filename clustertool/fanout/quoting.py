"""Quoting that holds in any login shell."""

import shlex


def in_sh(script: str) -> str:
    """Has sh run the script, whatever the login shell: tcsh takes no `!` or newline literally in quotes."""
    words = [script]
    if "\n" in script:
        words = ['eval "$(printf %b "$0")"', script.replace("\\", "\\\\").replace("\n", "\\n")]
    return "/bin/sh -c " + shlex.join(words).replace("!", "'\\!'")
