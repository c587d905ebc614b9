"""Faults in the `environment` section, and what the declared compilers come to on each system."""

import pytest

from clustertool.model import toolchains
from clustertool.model.sections.environment import Modules


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        ("named: {ls: {}}", "like cray_env"),
        ("named: {a_env: {marker: .a}}", "comes first"),
        ("named: {a_env: {}, b_env: {marker: ~/.bashrc}}", "has another use"),
        ("named: {a_env: {}, b_env: {marker: ../b}}", "in the home directory"),
        ("named: {a_env: {}, b_env: {}, c_env: {marker: ~/.use_b_env}}", "marker of b_env too"),
        ("named: {a_env: {mask: /etc/profile}}", "can't start without"),
        ("named: {a_env: {modules: [gcc]}}", "not switched on"),
        ("node_types: {compute: 'a) reboot;;'}", "a pattern"),
        ("node_types: {gpu: '*'}", "gpu"),
        ("modules: {default: ['gcc mpich']}", "one an item"),
        ("modules: {compilers: {gcc/9: {}}}", "debian13 has no gcc/9"),
        ("modules: {compilers: {intel/24: {}}}", "give its `path`"),
        ("modules: {compilers: {intel: {path: /opt/i, cc: icx}}}", "needs a version"),
        ("modules: {compilers: {intel/24: {path: /opt/i}}}", "names no program"),
        ("modules: {compilers: {gcc: {cc: icx}}}", "but no path"),
        ("modules: {compilers: {gcc: {}, gcc/14.3: {path: /opt/g, cc: gcc}}}", "like gcc14_3"),
        ("modules: {compilers: {gcc: {}, gcc/14: {path: /opt/g, cc: gcc}}}", "gcc is gcc/14 too"),
        ("modules: {mpi: {mpich: {compilers: [intel]}}}", "no compiler 'intel'"),
        ("modules: {compilers: {}, mpi: {mpich: {}}}", "no compiler to appear under"),
        ("modules: {compilers_on: [logins]}", "no group 'logins'"),
    ],
)
def test_a_fault_is_named_once(site, section, expected):
    error = site.error(f"environment: {{{section}}}")
    assert expected in error and error.count("cluster.yml:") == 1


@pytest.mark.parametrize(
    ("system", "labels", "packages"),
    [
        ("debian13", "gcc14 gcc12 mpich4", "gcc g++ gfortran libc6-dev gcc-12 libmpich-dev"),
        ("debian12", "gcc12 mpich4", "gcc g++ gfortran libc6-dev libmpich-dev"),
        ("el9", "gcc11 gcc12 mpich4", "gcc gcc-c++ gcc-gfortran glibc-devel gcc-toolset-12-gcc mpich-devel"),
    ],
)
def test_one_declaration_serves_each_system(system, labels, packages):
    modules = Modules.model_validate({"compilers": {"gcc": {}, "gcc/12": {"languages": ["c"]}}})
    tools = (*toolchains.compilers(modules, system), *toolchains.mpis(modules, system))
    assert [tool.label for tool in tools] == labels.split()
    assert toolchains.build_packages(modules, system) == packages.split()
