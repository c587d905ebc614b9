"""SSSD, sshd and a real slapd that demands TLS and a password, in one container."""

import shlex
from contextlib import contextmanager

import pytest

from tests.support.one_node import container_with, give, roles_of, validate

PACKAGES = ("ca-certificates", "ldap-utils", "libnss-sss", "libpam-sss", "slapd", "sssd-ldap")
PASSWORD = """a #b;c $d %e "f' ="""
CLUSTER = """
version: 1
name: demo
target: hardware
networks: {lan: {subnet: 10.10.1.0/24}}
nodes:
  head: {groups: [boot, eslogin], addresses: {lan: 10.10.1.2}}
users:
  ops: {uid: 2001, admin: true}
directory:
  servers: SERVER
  base: dc=example,dc=org
  bind_dn: cn=reader,dc=example,dc=org
  ca: ca.pem
  allow_groups: [hpc]
"""
SLAPD = """
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
attributetype ( 1.3.6.1.4.1.24552.500.1.1.1.13 NAME 'sshPublicKey' SYNTAX 1.3.6.1.4.1.1466.115.121.1.40 )
moduleload back_mdb
pidfile /run/slapd.pid
TLSCertificateFile /srv/real.pem
TLSCertificateKeyFile /srv/real.key
database mdb
directory /srv
suffix dc=example,dc=org
security tls=1
access to attrs=userPassword by anonymous auth
access to * by users read
"""
START = """
cd /srv
for name in real other; do
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \\
        -addext subjectAltName=DNS:localhost -keyout $name.key -out $name.pem
done
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
ssh-keygen -q -t ed25519 -N '' -f /srv/key
sed -i "s|KEY|$(cat key.pub)|" entries.ldif
slapadd -f slapd.conf -l entries.ldif
slapd -f slapd.conf -h 'ldap://127.0.0.1 ldaps://127.0.0.1'
rm /etc/ssh/sshd_config.d/00-lab.conf
mkdir -p /run/sshd
"""
SSH = "ssh -i /srv/key -o BatchMode=yes -o StrictHostKeyChecking=no -o LogLevel=ERROR"


def entry(name, kind, **fields):
    lines = [f"dn: cn={name},dc=example,dc=org", f"objectClass: {kind}", "objectClass: extensibleObject"]
    return "\n".join([*lines, f"cn: {name}", *(f"{key}: {value}" for key, value in fields.items()), "", ""])


def person(name, uid):
    ids = {"uid": name, "uidNumber": uid, "gidNumber": 5000}
    return entry(
        name, "account", objectClass="posixAccount", homeDirectory=f"/home/{name}", sshPublicKey="KEY", **ids
    )


ENTRIES = [
    "dn: dc=example,dc=org\nobjectClass: organization\nobjectClass: dcObject\no: example\ndc: example\n\n",
    entry("reader", "person", sn="reader", userPassword=PASSWORD),
    entry("hpc", "posixGroup", gidNumber=5100, memberUid="ada"),
    entry("wheel", "posixGroup", gidNumber=5101, memberUid="ada"),
    *(person("ada", 5001), person("guest", 5002), person("lead", 5003), person("lowly", 33)),
    person("twin", 2001),
]


def settings(machine, server="ldap://localhost", ca="real", password=PASSWORD):
    (machine.folder / "ca.pem").write_text(machine.root(f"cat /srv/{ca}.pem").stdout)
    text = CLUSTER.replace("SERVER", server)
    return roles_of(machine.folder, text, "head", ("users", "sssd"), {"ldap_password": password.encode()})


def restart_sssd(machine):
    """With an empty cache."""
    machine.root("""
        if [ -e /srv/sssd.pid ]; then
            pid=$(cat /srv/sssd.pid)
            kill "$pid"
            while [ -e "/proc/$pid" ]; do sleep 0.1; done
        fi
        (cd /var/lib/sss && rm -f db/* mc/* pipes/nss pipes/pam pipes/ssh)
        mkdir -p /run/sssd
        sssd --interactive --logger=files >/dev/null 2>&1 &
        echo $! >/srv/sssd.pid
        for pipe in nss pam ssh; do until [ -S /var/lib/sss/pipes/$pipe ]; do sleep 0.1; done; done
    """)


def log_in(machine, user, command="true"):
    return machine.root(f"{SSH} {user}@localhost {shlex.quote(command)}", check=False)


@contextmanager
def slapd_hanging(machine):
    machine.root("kill -STOP $(cat /run/slapd.pid)")
    try:
        yield
    finally:
        machine.root("kill -CONT $(cat /run/slapd.pid)")


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    with container_with(
        tmp_path_factory.mktemp("sssd"), PACKAGES, "--cap-add=SYS_CHROOT,AUDIT_WRITE"
    ) as machine:
        machine.write("/srv/slapd.conf", SLAPD)
        machine.write("/srv/entries.ldif", "".join(ENTRIES))
        machine.root(START)
        give(machine, settings(machine))
        machine.root("install -D -o ops /srv/key.pub ~ops/.ssh/authorized_keys; /usr/sbin/sshd")
        restart_sssd(machine)
        yield machine


def test_a_directory_user_logs_in_with_the_key_kept_there(machine):
    assert log_in(machine, "ada", "id -u; pwd").stdout == "5001\n/home/ada\n"


def test_only_allowed_groups_log_in(machine):
    assert machine.root("id -u guest").stdout == "5002\n"
    assert log_in(machine, "guest").returncode == 255


def test_the_directory_gives_no_admin_group_and_no_system_id(machine):
    assert machine.root("id -G ada").stdout.split() == ["5000", "5100"]
    assert machine.root("id lowly", check=False).returncode
    assert machine.root("id twin", check=False).returncode  # It has an admin's UID.


def test_its_accounts_are_not_drift(machine):
    text = CLUSTER.replace("SERVER", "ldap://localhost").replace(
        "users:", "user_groups: {staff5: {gid: 5000}}\nusers:\n  ada: {uid: 5001, gid: 5000, shell: /bin/sh}"
    )
    roles = roles_of(machine.folder, text, "head", ("users", "sssd"), {"ldap_password": PASSWORD.encode()})
    give(machine, roles)
    for check in (check for role in roles for check in role.checks):
        machine.root(check.command)
    assert "ada" not in machine.root("cat /etc/passwd").stdout


def test_a_node_that_does_not_ask_sssd_is_mended(machine):
    check = settings(machine)[-1].checks[0]
    machine.root("sed -i 's/ sss//' /etc/nsswitch.conf; pam-auth-update --disable sss")
    assert machine.root(check.command, check=False).returncode
    machine.root(check.fix[1])
    machine.root(check.command)
    assert log_in(machine, "ada").returncode == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"server": "ldaps://localhost"}, None),
        ({"server": "[ldap://localhost:1, ldap://localhost]"}, None),
        ({"password": "mistaken"}, "Invalid credentials"),
        ({"ca": "other"}, "ldap_start_tls"),
    ],
)
def test_settings_are_tried_before_they_are_used(machine, change, cause):
    done = validate(machine, settings(machine, **change)[-1])
    assert cause in done.stderr if cause else done.returncode == 0, done.stderr
    assert "mistaken" not in done.stdout + done.stderr


def test_sssd_does_not_believe_an_unknown_certificate(machine):
    try:
        machine.root("cp /srv/other.pem /etc/clustertool/ldap-ca.pem")
        restart_sssd(machine)
        assert machine.root("id ada", check=False).returncode
    finally:
        machine.root("cp /srv/real.pem /etc/clustertool/ldap-ca.pem")
        restart_sssd(machine)
    machine.root("id ada")


def test_a_local_admin_gets_in_while_the_directory_hangs(machine):
    with slapd_hanging(machine):
        restart_sssd(machine)
        assert log_in(machine, "ops", "sudo id -u").stdout == "0\n"


def test_a_directory_user_who_is_made_an_admin_gets_a_local_account(machine):
    restart_sssd(machine)
    machine.root("id lead")
    text = CLUSTER.replace("SERVER", "ldap://localhost").replace(
        "users:", "users:\n  lead: {uid: 5003, gid: 5000, admin: true}"
    )
    text += "user_groups: {staff5: {gid: 5000}}\n"
    roles = roles_of(machine.folder, text, "head", ("users", "sssd"), {"ldap_password": PASSWORD.encode()})
    give(machine, roles)
    restart_sssd(machine)
    check = roles[-1].checks[1]
    assert machine.root(check.command, check=False).returncode
    machine.root(check.fix[1])
    assert "clusteradmin" in machine.root("id lead").stdout
