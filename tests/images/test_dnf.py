"""The real dnf and rpm, on a repository of stand-in packages. No Enterprise Linux image is made here."""

import subprocess
from dataclasses import replace

import pytest

from clustertool.deploy.records import Records
from clustertool.errors import ClustertoolError
from clustertool.images.blueprint import Blueprints
from clustertool.images.layers import open_layers
from clustertool.images.tree import Tree, versions_in
from clustertool.model.load import load_cluster

pytestmark = pytest.mark.slow

SCRIPT = """\
%post -p <lua>
local file = io.open("/seen", "w")
file:write(tostring(posix.access("/proc/sys/vm/swappiness", "w")), " ", posix.uname("%%n"), "\\n")
file:write(io.open("/proc/net/dev"):read("a"))
file:close()
"""


def make_rpm(folder, name, version, header="", script=""):
    spec = folder / "package.spec"
    spec.write_text(
        f"Name: {name}\nVersion: {version}\nRelease: 1\nSummary: test\nLicense: none\nBuildArch: noarch\n"
        f"{header}\n%description\ntest\n{script}%files\n"
    )
    places = [f"--define=_topdir {folder}/.build", f"--define=_rpmdir {folder}"]
    subprocess.run(
        ["rpmbuild", "-bb", *places, spec],
        check=True,
        capture_output=True,
        env={"HOME": str(folder), "PATH": "/usr/bin"},
    )


@pytest.fixture
def repository(workshop, signer, tmp_path, monkeypatch):
    monkeypatch.setenv("CLUSTERTOOL_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "repository"
    folder.mkdir()
    workshop.write("site.asc", signer.key)
    workshop.edit("boot: ram", "os: el9\n    boot: ram")
    entry = f"{{url: 'file://{folder}', key: site.asc, os: [el9]}}"
    workshop.add(f"packages:\n  repositories: {{baseos: {entry}}}")
    names = blueprint(workshop).package_steps[0]
    make_rpm(folder, "system", "1", "\n".join(f"Provides: {name}" for name in names))
    make_rpm(folder, "tool", "1", "Requires: library", SCRIPT)
    make_rpm(folder, "library", "1")
    return folder


def publish(folder, signer=None):
    if signer:
        sign = ["rpmsign", "--addsign", "--define=_gpg_name test", "--define=__gpg /usr/bin/gpg"]
        subprocess.run(
            [*sign, *folder.glob("noarch/*.rpm")],
            env=signer.env | {"HOME": str(folder)},
            check=True,
            capture_output=True,
        )
    subprocess.run(["createrepo_c", folder], check=True, capture_output=True)


def blueprint(workshop):
    cluster = load_cluster(workshop.directory / "cluster.yml")
    roles = {role.name for role in Blueprints(cluster, Records()).tree(cluster.booted).roles}
    found = Blueprints(cluster, Records()).tree(cluster.booted, without_roles=roles - {"repositories"})
    return replace(found, packages=("tool",))


def install(workshop, kept=None, refresh=False):
    with open_layers(print) as layers:
        return Tree(blueprint(workshop), layers, print).packages(
            kept or {}, same_request=bool(kept), refresh=refresh
        )


def test_packages_are_installed_apart_from_the_host_and_kept_until_refreshed(workshop, repository, signer):
    publish(repository, signer)
    first = install(workshop)
    assert versions_in(first) == {"system": "1-1", "tool": "1-1", "library": "1-1"}
    seen, *interfaces = (first[-1].folder / "tree/seen").read_text().splitlines()
    assert seen == "nil localhost"
    assert [line.split(":")[0].strip() for line in interfaces if ":" in line] == ["lo"]
    assert list((first[-1].folder / "tree/var/lib/rpm").iterdir())

    make_rpm(repository, "library", "2")
    publish(repository, signer)
    assert install(workshop, versions_in(first)) == first
    newer = versions_in(install(workshop, versions_in(first), refresh=True))
    assert newer["library"] == "2-1"

    workshop.edit("  repositories:", "  pins: {library: '1'}\n  repositories:")
    assert versions_in(install(workshop, newer))["library"] == "1-1"


def test_an_unsigned_package_is_refused(workshop, repository):
    publish(repository)
    with pytest.raises(ClustertoolError, match="is not signed"):
        install(workshop)
