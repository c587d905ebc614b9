"""What runs in a jail for `jail build` and `jail install`, with the real rpmbuild and Lmod but no jail."""

import pytest

from clustertool.resources import ROLES

SPEC = """\
%global pkg_base_name demo
%global pkg_version 1.0
%global MODULE_VAR DEMO
Name: %{{pkg_name}}
Version: %{{pkg_version}}
Release: 1
Summary: x
License: x
{tags}
%description
%install
{commands}
%write_modulefile
%files
%{{MODULE_DIR}}
"""
SESSION = "env -i PATH=/usr/bin:/bin CLUSTERTOOL_RESTRICTED_JAILS=secret CLUSTERTOOL_JAIL_ORIGIN="


@pytest.fixture(scope="module")
def site(machine):
    machine.apply(environment={"modules": {"compilers": {"gcc": {}}}})
    machine.write("/opt/apps/gcc14/modulefiles/boost/1.0.lua", 'setenv("BOOST", "for 14")')
    for name in ("build", "install"):
        machine.write(f"/opt/jail/{name}", (ROLES / "jails/files" / name).read_text())
    machine.write("/etc/rpm/macros.clustertool", (ROLES / "jails/files/macros").read_text())
    machine.root("rpm --initdb; update-module-cache")
    yield machine
    machine.root("rm -rf /opt/apps /opt/jail /etc/rpm/macros.clustertool /tmp/rpm* /tmp/unpacked /tmp/in")


def build(site, jail, tags="", commands=""):
    """Leaves a tar of the RPMs in /tmp/rpm.tar."""
    site.write("/tmp/in/SPECS/demo.spec", SPEC.format(tags=tags, commands=commands))
    script = f"{SESSION}{jail} bash /opt/jail/build build demo.spec gcc '' >/tmp/rpm.tar"
    return site.root(f"rm -rf /tmp/rpmbuild; tar -c -C /tmp/in SPECS | {script}")


def test_a_spec_can_load_modules(site):
    done = build(site, "open", commands='module load boost\necho "built $BOOST with $CC"')
    assert "built for 14 with gcc" in done.stderr.splitlines()


def test_a_restricted_rpm_is_known_whatever_distribution_its_spec_names(site):
    build(site, "secret", tags="Distribution: Ours")
    done = site.root(f"{SESSION}open bash /opt/jail/install </tmp/rpm.tar", check=False)
    assert (done.returncode, "built in secret, which is restricted" in done.stderr) == (2, True)
