"""Kickstart files, as pykickstart reads them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pykickstart.parser import KickstartParser
from pykickstart.version import makeVersion

from clustertool.workflows.export import offline_renderer

KEY = Ed25519PrivateKey.generate().public_key()
KEY = KEY.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode()
KEY += """ it's "mine" #1 $HOME"""
MODEL = """a'b" $(touch x) %end"""
LAYOUT = {"/tmp": {"type": "xfs", "options": ["nosuid", "nodev"]}, "/": "40G", "swap": "8G"}


@pytest.fixture
def kickstart(site):
    compute = {
        "os": "el9",
        "boot": "disk",
        "kernel_args": "a=1 b=[*]",
        "disk": {"model": MODEL, "layout": LAYOUT},
    }
    cluster = site.load(
        f"groups: {json.dumps({'compute': compute})}\nssh: {json.dumps({'root_keys': [KEY]})}"
    )
    head = cluster.nodes["head"]
    (role,) = [role for role in offline_renderer(cluster, [head]).bundle(head) if role.name == "kickstart"]
    files = {Path(file.path).name: file for file in role.files if file.path.endswith(".ks")}
    assert sorted(files) == ["n01.ks", "n02.ks", "n03.ks", "n04.ks"]
    assert not files["n02.ks"].secret
    Path("n02.ks").write_bytes(files["n02.ks"].content)
    parser = KickstartParser(makeVersion("RHEL9"), followIncludes=False)
    parser.readKickstart("n02.ks")
    return parser.handler


def test_it_is_valid_and_says_what_was_declared(kickstart):
    subprocess.run(
        [Path(sys.executable).with_name("ksvalidator"), "--version", "RHEL9", "n02.ks"], check=True
    )
    found = [(p.mountpoint, p.fstype, p.size, p.grow, p.fsopts) for p in kickstart.partition.partitions]
    assert found[2:] == [
        ("/", "ext4", 40960, False, ""),
        ("swap", "swap", 8192, False, ""),
        ("/tmp", "xfs", 300, True, "nosuid,nodev"),
    ]
    (network,) = kickstart.network.network
    assert (network.ip, network.netmask, network.hostname) == ("10.10.17.2", "255.255.240.0", "n02")
    assert (kickstart.bootloader.appendLine, kickstart.bootloader.leavebootorder) == ("a=1 b=[*]", True)
    assert [each.key for each in kickstart.sshkey.sshUserList] == [KEY]
    assert (kickstart.rootpw.lock, kickstart.rootpw.password) == (True, "")


@pytest.mark.parametrize(
    ("models", "chosen"), [(["x", MODEL], "ignoredisk --only-use=sdb\n"), ([MODEL] * 2, "")]
)
def test_its_script_chooses_as_the_installer_does(kickstart, tmp_path, models, chosen):
    row = {"type": "disk", "size": 1 << 40, "serial": None, "wwn": None, "tran": "sata"}
    row |= dict.fromkeys(("rota", "rm", "ro"), False)
    rows = [
        row | {"name": f"/dev/sd{letter}", "model": model} for letter, model in zip("ab", models, strict=True)
    ]
    Path("disks.json").write_text(json.dumps({"blockdevices": rows}))
    Path("lsblk").write_text("#!/bin/sh\n/bin/cat disks.json\n")
    Path("lsblk").chmod(0o755)
    Path("python3").symlink_to(sys.executable)
    (pre,) = kickstart.scripts
    script = pre.script.replace("/tmp/", "./").replace("QUIET_SECONDS = 3", "QUIET_SECONDS = 0")
    done = subprocess.run(
        ["/bin/sh", "-c", script], env={"PATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert Path("clustertool-disk.ks").read_text() == chosen
    assert pre.errorOnFail
    assert (done.returncode, "2 disks fit" in done.stderr) == ((0, False) if chosen else (1, True))
