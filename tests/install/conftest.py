"""The installer on loop devices, with Debian 13's own sfdisk, mkfs and GRUB. Needs root."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from clustertool import resources
from clustertool.images.archive import KEYRING, host_mirror
from clustertool.model.disks import install_settings
from clustertool.model.load import load_cluster

REPOSITORY = resources.PACKAGE.parent
_ENTER = """
tree=$1 image=$2 repository=$3; shift 3
mount --bind -o ro "$tree" "$tree"; cd "$tree"
mount --bind /dev dev; mount -t proc proc proc; mount --bind -o ro /sys sys
for folder in run tmp sys/firmware; do mount -t tmpfs tmpfs $folder; done
mount --bind -o ro "$image" image; mount --bind -o ro "$repository" repository
exec chroot . env -i PATH=/usr/sbin:/usr/bin PYTHONPATH=/repository "$@"
"""
CLUSTER = """
version: 1
name: demo
target: hardware
networks: {compute: {subnet: 10.10.16.0/20}}
nodes:
  head: {groups: [boot, sdb], addresses: {compute: 10.10.16.2}}
  n1: {groups: [compute], addresses: {compute: 10.10.17.1}, boot: disk, kernel_args: a=b*, disk: %s}
"""


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    tree = tmp_path_factory.mktemp("tools") / "tree"
    declared = yaml.safe_load((REPOSITORY / "images/disk/packages.yml").read_text())
    packages = [*declared["debian"], *declared[f"debian-{os.uname().machine}"]]
    packages += ["coreutils", "dash", "mount", "python3", "util-linux"]
    command = ["mmdebstrap", "--quiet", "--variant=extract", f"--include={','.join(packages)}"]
    mirror = host_mirror("Debian", "CLUSTERTOOL_MIRROR", "http://deb.debian.org/debian")
    subprocess.run([*command, f"--keyring={KEYRING}", "trixie", tree, mirror], check=True)
    (tree / "usr/bin/udevadm").unlink()  # It would wait for this machine's udev.
    for folder in ("proc", "sys", "run", "image", "repository"):
        (tree / folder).mkdir(exist_ok=True)
    for folder in ("bin", "sbin", "lib", "lib64"):
        if not (tree / folder).exists():
            (tree / folder).symlink_to(f"usr/{folder}")
    return tree


class Machine:
    def __init__(self, tools, folder):
        self.tools, self.folder = tools, folder
        self.devices = []
        self.image = folder / "image"
        for path in ("etc/os-release", "usr/lib/modules/6.12/modules.dep", "usr/bin/ping", "var/log/old"):
            (self.image / path).parent.mkdir(parents=True, exist_ok=True)
            (self.image / path).write_text(path)
        for name, mode in (("boot", 0o755), ("tmp", 0o1777), ("root", 0o700), (".", 0o755)):
            (self.image / name).mkdir(exist_ok=True)
            (self.image / name).chmod(mode)
        os.setxattr(self.image / "usr/bin/ping", "user.kept", b"yes")

    def add_disk(self, mib=2600, sector=512):
        with (file := self.folder / f"disk{len(self.devices)}").open("wb") as disk:
            disk.truncate(mib << 20)
        attach = ["losetup", "--find", "--show", "--partscan", f"--sector-size={sector}", file]
        self.devices.append(subprocess.check_output(attach, text=True).strip())
        return self.devices[-1]

    def written(self):
        """Everything on the disks, cheaply, since they are sparse."""
        os.sync()
        found = []
        for file in sorted(self.folder.glob("disk*")):
            with file.open("rb", buffering=0) as disk:
                end = 0
                while True:
                    try:
                        start = disk.seek(end, os.SEEK_DATA)
                    except OSError:
                        break
                    end = disk.seek(start, os.SEEK_HOLE)
                    for offset in range(start, end, 4096):  # Reading alone can make zeros count as data.
                        if (block := os.pread(disk.fileno(), 4096, offset)).strip(b"\0"):
                            found.append((file.name, offset, hash(block)))
        return found

    def run(self, *argv):
        enter = ["unshare", "--mount", "sh", "-ec", _ENTER, "sh", self.tools, self.image, REPOSITORY]
        return subprocess.run([*enter, *argv], capture_output=True, text=True)

    def sh(self, script):
        done = self.run("sh", "-ec", script)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def install(self, armed, disk="{}", cut_before="", first=":"):
        """The installer's outcome or error; None if it was cut off."""
        Path(self.folder, "cluster.yml").write_text(CLUSTER % disk)
        settings = install_settings(load_cluster(self.folder / "cluster.yml").nodes["n1"])
        job = {"settings": settings, "armed": armed, "devices": self.devices, "cut_before": cut_before}
        script = f'{first}; exec python3 /repository/tests/install/run_installer.py "$1"'
        done = self.run("sh", "-ec", script, "sh", json.dumps(job))
        assert done.returncode == (-9 if cut_before else 0), done.stdout + done.stderr
        return json.loads(done.stdout or "null")


@pytest.fixture
def machine(tools, tmp_path):
    made = Machine(tools, tmp_path)
    yield made
    for device in made.devices:
        subprocess.run(["losetup", "--detach", device], check=True)
    for file in tmp_path.glob("disk*"):
        file.unlink()
