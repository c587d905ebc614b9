"""Declared variables, as real shells read them."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustertool.render.views import shell

SHELLS = [("sh", shell.export), ("bash", shell.export), ("tcsh", shell.setenv)]


def value_after(program, code, **environment):
    done = subprocess.run(
        [program, "-f"],
        input=f"{code}\n/usr/bin/printenv V\n",
        env={"PATH": "/usr/bin:/bin", **environment},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stderr == ""
    return done.stdout.removesuffix("\n")


@pytest.mark.parametrize(("program", "write"), SHELLS)
@settings(derandomize=True, max_examples=60, deadline=None)
@given(text=st.text("ab '\"`$\\!*?(){}[];&|<>#~:=%"))
def test_text_stays_text(program, write, text):
    assert value_after(program, write("V", text.replace("$", "$$"))) == text


@pytest.mark.parametrize(("program", "write"), SHELLS)
@pytest.mark.parametrize(
    ("value", "before", "after"),
    [
        ("/s/$USER/${USER}x$UNSET", None, "/s/ada/adax"),
        ("$(id) $1 $", None, "$(id) $1 $"),
        ("/a:$V", None, "/a"),
        ("/a:$V", "/b", "/a:/b"),
        ("/a:$V", "/a:/b", "/a:/b"),
        ("${V}:/$USER", "/b", "/b:/ada"),
        ("/a:$V:/c", "/b", "/a:/b:/c"),
        ("/a*:$V", "/ab", "/a*:/ab"),
    ],
)
def test_references_expand(program, write, value, before, after):
    environment = {"USER": "ada"} | ({"V": before} if before else {})
    assert value_after(program, write("V", value), **environment) == after
