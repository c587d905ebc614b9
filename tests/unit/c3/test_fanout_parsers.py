import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustertool.errors import ClustertoolError
from clustertool.fanout.channel import Splitter
from clustertool.fanout.quoting import in_sh
from clustertool.fanout.ssh_config import SshConfig, proxy_of

LINES = [
    *("Host n1", "Host n* !n2", "host=n? other", "Host *", "Host n2 # n1", "Host N1", "Host n[1]"),
    *("User alice", 'USER = "bob"', "Port 2200", "  port=22 # usual", "HostName %h.example", "Hostname ten"),
    *("ProxyJump hop", "ProxyJump none", "ProxyCommand relay %h", 'IdentityFile "/a b"', "IdentityFile /c"),
    *("Include {included}", "", "# comment"),
]


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(st.lists(st.sampled_from(LINES), max_size=10), st.sampled_from(["n1", "n2", "other"]))
def test_settings_are_those_that_ssh_reports(lines, name):
    def essentials(found):
        defaults = {"user": ["usual"], "port": ["22"], "hostname": [name]}
        files = list(dict.fromkeys(found["identityfile"]))
        proxies = [proxy_of(found, keyword) for keyword in ("proxyjump", "proxycommand")]
        return [found.get(keyword, default) for keyword, default in defaults.items()], files, proxies

    with tempfile.TemporaryDirectory() as folder:
        main, included = Path(folder, "config"), Path(folder, "included")
        included.write_text("Port 7\nHost n2\n  User carol\n")
        text = "\n".join([*lines, "Host *", "User usual", "IdentityFile /last", ""]).format(included=included)
        main.write_text(text)
        ours = SshConfig(str(main), {}).settings(name)
        main.write_text(f"{text}Match all\n")  # which makes it ask ssh
        assert essentials(ours) == essentials(SshConfig(str(main), {"PATH": "/usr/bin"}).settings(name))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [('\nUser "a', "config:2: no closing"), ("User", "config:1:"), ("Include {}", "nested")],
)
def test_a_bad_ssh_config_is_named(tmp_path, text, complaint):
    path = tmp_path / "config"
    path.write_text(text.format(path))
    with pytest.raises(ClustertoolError, match=complaint):
        SshConfig(str(path), {})


@settings(derandomize=True, max_examples=300, database=None)
@given(st.lists(st.sampled_from([b"\0", b"\0m", b"\0mar", b"x", b"\n"])).map(b"".join), st.integers(1, 9))
def test_a_marker_is_found_wherever_the_stream_is_cut(output, size):
    splitter, stream = Splitter(b"\0mark"), output + b"\0mark17\n"
    fed = [splitter.feed(stream[start : start + size]) for start in range(0, len(stream), size)]
    assert b"".join(before for before, _, _ in fed) == output
    assert [word for _, word, _ in fed if word is not None] == [b"17"]


@pytest.mark.parametrize("shell", ["sh", "bash", "tcsh"])
def test_a_script_reaches_sh_unchanged_through_any_login_shell(shell):
    text = "a!b 'c' \"d\" $e \\n \\\\ `f`"
    for script, expected in ((f"cat <<'END'\n{text}\nEND", f"{text}\n"), ("echo 'a!b' \"!'\"", "a!b !'\n")):
        assert subprocess.check_output([shell, "-fc", in_sh(script)], text=True) == expected
