"""What a broker makes of the node's own sshd settings and accounts."""

import pwd
import subprocess
from types import SimpleNamespace

import pytest

from clustertool.logins.orders import passwd_fields
from clustertool.logins.sshd import unmet_restriction

TWO_STEPS = "AuthenticationMethods publickey,password"


@pytest.mark.parametrize(
    ("of_host", "restriction"),
    [
        ("", None),
        ("ForceCommand /usr/sbin/second-factor", "ForceCommand"),
        ("Match User ada\nChrootDirectory /srv/sftp", "ChrootDirectory"),
        ("Match User bob\nChrootDirectory /srv/sftp", None),
        ("Match LocalPort 22\nForceCommand /bin/false", None),
        (TWO_STEPS, None),
        (f"Match Address 192.0.2.0/24\n{TWO_STEPS}", "AuthenticationMethods"),
        (f"Match Address 198.51.100.0/24\n{TWO_STEPS}", None),
    ],
)
def test_a_broker_is_no_way_round_the_nodes_sshd(tmp_path, monkeypatch, of_host, restriction):
    (tmp_path / "config").write_text(f"{of_host}\n")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    sshd = tmp_path / "sshd"  # Not being root, it needs no /run/sshd.
    sshd.write_text(f'#!/bin/sh\nexec unshare --user /usr/sbin/sshd -f {tmp_path}/config "$@"\n')
    sshd.chmod(0o755)
    monkeypatch.setattr("clustertool.logins.sshd._SSHD", sshd)
    settings = SimpleNamespace(sshd={"HostKey": tmp_path / "key"})
    connection = "192.0.2.7 40000 10.10.1.11 2222"
    assert unmet_restriction(settings, "ada", connection) == restriction


def test_a_full_name_stays_one_field():
    user = pwd.struct_passwd(("ada", "x", 5001, 5001, "Ada:/tmp:/bin/sh\nb", "/home/ada", "/bin/rbash"))
    (line,) = ":".join(map(str, passwd_fields(user))).splitlines()
    assert line.split(":")[5:] == ["/home/ada", "/bin/rbash"]
