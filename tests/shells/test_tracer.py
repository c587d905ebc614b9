"""SHELL_STARTUP_DEBUG, as an ordinary user switches it on."""

import re

import pytest

SH = {
    "outer": "true\n[ -r ~/inner ] && . ~/inner\nunset WATCHED\n",
    "inner": "sleep 0.3\nexport WATCHED='a b'\n",
}
CSH = {
    "outer": "true\nif (-r ~/inner) source ~/inner\nunsetenv WATCHED\n",
    "inner": "sleep 0.3\nsetenv WATCHED 'a b'\n",
}
OWN_FILE = {"bash": ".bashrc", "zsh": ".zshenv", "tcsh": ".tcshrc"}
MARKS = 'DBG_INDENT_FUNC init\nDBG_RESET_DELTA_TIMER\nDBG_ECHO "${DBG_INDENT}part{"\nDBG_INDENT_FUNC up\n'
MARKS += 'DBG_ECHO "${DBG_INDENT}within"\nDBG_INDENT_FUNC down\nDBG_ECHO "$DBG_INDENT}"\n'
CLOSING = re.compile(r"( *)\} Time = (\d+\.\d{4}) +\(delta = (\d+\.\d{4})\)")


@pytest.fixture(scope="module")
def site(machine):
    files = {"site.sh": "export BY_SITE=1\n", "site.csh": "setenv BY_SITE 1\n"}
    machine.apply(files=files, environment={"scripts": list(files), "modules": {}})
    return machine


def prepare(site, user, own=None, **settings):
    is_csh = user == "tcsh"
    files = dict(CSH if is_csh else SH)
    files[OWN_FILE[user]] = own or files["outer"]
    files[".profile"] = ". ~/.bashrc\n"
    lines = (f"setenv {k} '{v}'\n" if is_csh else f"export {k}='{v}'\n" for k, v in settings.items())
    files[".init.csh" if is_csh else ".init.sh"] = "".join(lines)
    for name, text in files.items():
        site.write(f"/home/{user}/{name}", text, user)


def parse(trace):
    """Each file's ancestors and duration. It fails unless the trace is balanced and indented by two."""
    files, open_now, latest = {}, [], 0.0
    for line in trace.splitlines():
        if opening := re.fullmatch(r"( *)(\S+)\{", line):
            assert len(opening[1]) == 2 * len(open_now), trace
            open_now.append(opening[2])
        elif closing := CLOSING.search(line):
            name = open_now.pop()
            assert not line.startswith(" ") or len(closing[1]) == 2 * len(open_now), trace
            assert float(closing[2]) >= latest, trace
            latest = float(closing[2])
            files[name] = (list(open_now), float(closing[3]))
    assert files and not open_now, trace
    return files


@pytest.mark.parametrize("way", ["ssh", "login", "terminal"])
def test_files_are_nested_and_timed(site, user, way):
    prepare(site, user, SHELL_STARTUP_DEBUG=1)
    done = getattr(site, way)(user, "source ~/late")
    files = parse(done if way == "terminal" else done.stderr)
    parents, seconds = files[f"/home/{user}/inner"]
    assert parents[-1] == f"/home/{user}/{OWN_FILE[user]}"
    assert 0.3 <= seconds <= files[parents[-1]][1]
    (script,) = (name for name in files if "-site." in name)
    assert "zz-clustertool" in files[script][0][-1] and files[script][0][0].startswith("/etc/")
    assert f"/home/{user}/late" not in files


@pytest.fixture(autouse=True)
def _a_file_for_after_startup(site, _empty_homes):
    site.root("for home in /home/*sh; do echo true >$home/late; done")


def test_a_change_is_placed(site, user):
    prepare(site, user, SHELL_STARTUP_DEBUG=1, SHELL_STARTUP_DEBUG_PRINT_LIST="WATCHED:BY_SITE:no-name")
    done = site.ssh(user, "echo data")
    shown = [line.strip() for line in done.stderr.splitlines()]
    second, third = ("", "") if user == "tcsh" else (":2", ":3")
    changed = shown.index(f"WATCHED changed at /home/{user}/inner{second} to a b")
    assert shown[changed + 1].startswith("} Time") and shown[changed + 2] == "WATCHED: a b"
    assert f"WATCHED unset at /home/{user}/{OWN_FILE[user]}{third}" in shown
    assert any(re.match(r"BY_SITE changed at \S+-site\.c?sh", line) for line in shown)
    assert "no-name is not a variable's name" in done.stderr
    assert done.stdout == "data\n"


def test_level_three_writes_a_private_file_for_each_shell(site, user):
    prepare(site, user, SHELL_STARTUP_DEBUG=3)
    for _ in range(2):
        done = site.ssh(user, "true")
        assert done.stdout + done.stderr == ""
    logs = site.root(f"find /home/{user} -name 'SHELL_STARTUP-localhost-*.log' -perm 600").stdout.split()
    assert len(logs) == 2 and f"/home/{user}/inner" in parse(site.root(f"cat {logs[0]}").stdout)


def test_the_log_can_be_named(site, user):
    prepare(site, user, SHELL_STARTUP_DEBUG=3, SHELL_STARTUP_DEBUG_FN=f"/home/{user}/my log")
    site.ssh(user, "true")
    assert f"/home/{user}/inner" in parse(site.root(f"cat '/home/{user}/my log'").stdout)


def test_a_scripts_own_marks_show_only_in_a_trace(site, user):
    prepare(site, user, MARKS, SHELL_STARTUP_DEBUG=1)
    trace = site.ssh(user, "DBG_ECHO late").stderr
    assert parse(trace)["part"][0] == [f"/home/{user}/{OWN_FILE[user]}"]
    assert "\n    within\n" in trace and "late" not in trace
    prepare(site, user, MARKS, SHELL_STARTUP_DEBUG=0)
    done = site.ssh(user, "true")
    assert done.stdout + done.stderr == ""


def test_tracing_changes_nothing_that_the_shell_does(site, user):
    own = {
        "tcsh": "false\necho $status\nforeach i (1 2)\necho `echo $i`\nend\n",
        "bash": "set -u\nfalse\necho $?\n: word\necho $_\n"
        "[[ ab =~ (b) ]]\necho $(echo ${BASH_REMATCH[1]})\nset -e\n",
        "zsh": "setopt no_unset ksh_arrays\nfalse\necho $?\n: word\necho $_\necho $(echo inner)\n",
    }[user]
    left = {"tcsh": "alias; ls /proc/$$/fd", "bash": "trap; echo $-; ls /proc/$$/fd", "zsh": "trap; setopt"}[
        user
    ]
    shown = []
    for level in (0, 1):
        prepare(site, user, own, SHELL_STARTUP_DEBUG=level, SHELL_STARTUP_DEBUG_PRINT_LIST="PATH:UNSET")
        done = site.ssh(user, f"{left}; env | grep -v '^SSH_\\|^SHELL_STARTUP' | sort")
        shown.append(done.stdout)
    assert shown[0] == shown[1]
    assert f"/home/{user}/{OWN_FILE[user]}" in parse(done.stderr)


def test_a_file_of_functions_alone_is_shown(site):
    prepare(site, "bash", ". ~/functions\n", SHELL_STARTUP_DEBUG=1)
    site.write("/home/bash/functions", "f() { :; }\n")
    assert parse(site.ssh("bash", "true").stderr)["/home/bash/functions"][0] == ["/home/bash/.bashrc"]


def test_the_trace_ends_though_the_user_takes_its_hook(site, user):
    own = {
        "bash": "trap 'KEPT=yes' DEBUG\n",
        "zsh": "trap 'KEPT=yes' DEBUG\n",
        "tcsh": "alias postcmd set KEPT=yes\n",
    }
    prepare(site, user, own[user], SHELL_STARTUP_DEBUG=1)
    shown = site.terminal(user, "unset KEPT\necho hook=$KEPT")
    assert f"/home/{user}/{OWN_FILE[user]}" in parse(shown) and "hook=yes" in shown


def test_a_broken_startup_file_is_named(site, user):
    prepare(site, user, "true\necho (\n" if user == "tcsh" else "true\nfi\n", SHELL_STARTUP_DEBUG=1)
    assert f"/home/{user}/{OWN_FILE[user]}" in parse(site.terminal(user, "true"))
