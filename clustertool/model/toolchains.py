"""The declared compilers and MPIs as each operating system provides them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from clustertool.model.problems import BadValueError
from clustertool.model.sections.environment import Compiler, Language, Modules, Mpi, Toolchain

APPS = "/opt/apps"


class _Source(NamedTuple):
    """Where a distribution keeps a gcc. `{}` stands for the program's or the package's usual name."""

    program: str
    package: str


class _Distribution(NamedTuple):
    gccs: dict[str, _Source]  # its own comes first
    gcc_packages: dict[Language, str]
    headers: str
    gcc_libraries: tuple[str, ...]
    mpich: str
    mpich_headers: str
    mpich_libraries: str
    mpich_program: str
    mpich_library_path: str | None


def _debian(own: str, others: tuple[str, ...], mpich: str) -> _Distribution:
    return _Distribution(
        gccs={
            version: _Source(f"/usr/bin/{{}}-{version}", "{}" if version == own else f"{{}}-{version}")
            for version in (own, *others)
        },
        gcc_packages={"c": "gcc", "c++": "g++", "fortran": "gfortran"},
        headers="libc6-dev",
        gcc_libraries=("libgomp1", "libgfortran5"),
        mpich=mpich,
        mpich_headers="libmpich-dev",
        mpich_libraries="libmpich12",
        mpich_program="/usr/bin/{}.mpich",
        mpich_library_path=None,
    )


_DISTRIBUTIONS = {
    "debian13": _debian("14", ("13", "12"), "4.2"),
    "debian12": _debian("12", ("11",), "4.0"),
    "el9": _Distribution(
        gccs={"11": _Source("/usr/bin/{}", "{}")}
        | {
            version: _Source(
                f"/opt/rh/gcc-toolset-{version}/root/usr/bin/{{}}", f"gcc-toolset-{version}-{{}}"
            )
            for version in ("12", "13", "14")
        },
        gcc_packages={"c": "gcc", "c++": "gcc-c++", "fortran": "gcc-gfortran"},
        headers="glibc-devel",
        gcc_libraries=("libgomp", "libgfortran"),
        mpich="4.1",
        mpich_headers="mpich-devel",
        mpich_libraries="mpich",
        mpich_program="/usr/lib64/mpich/bin/{}",
        mpich_library_path="/usr/lib64/mpich/lib",
    ),
}
# For each language: the variable that names its compiler, then gcc's program and its other names.
_GCC: dict[Language, tuple[str, ...]] = {
    "c": ("CC", "gcc", "cc"),
    "c++": ("CXX", "g++", "c++"),
    "fortran": ("FC", "gfortran", "f95"),
}
_MPI_WRAPPERS = ("mpicc", "mpicxx", "mpic++", "mpif90", "mpif77", "mpifort")


@dataclass(frozen=True)
class Tool:
    """A compiler or an MPI. A vendor's has a `path`; the distribution's has `links` and packages."""

    key: str  # as declared
    name: str
    version: str
    label: str
    path: str | None
    variables: Mapping[str, str]
    links: Mapping[str, str]
    library_path: str | None = None
    build_packages: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    compilers: tuple[str, ...] | None = None

    @property
    def module(self) -> str:
        return f"{self.name}/{self.version}"

    def is_called(self, reference: str) -> bool:
        return reference in (self.name, self.module)

    def suits(self, compiler: Tool) -> bool:
        return self.compilers is None or any(map(compiler.is_called, self.compilers))


def declared_compilers(modules: Modules) -> dict[str, Compiler]:
    return {"gcc": Compiler.model_construct()} if modules.compilers is None else modules.compilers


def declared_mpis(modules: Modules) -> dict[str, Mpi]:
    if modules.mpi is None:
        return {"mpich": Mpi.model_construct()} if declared_compilers(modules) else {}
    return modules.mpi


def compilers(modules: Modules | None, os: str) -> list[Tool]:
    declared = declared_compilers(modules) if modules else {}
    return _distinct([compiler(key, each, os) for key, each in declared.items()])


def mpis(modules: Modules | None, os: str) -> list[Tool]:
    declared = declared_mpis(modules) if modules else {}
    return _distinct([mpi(key, each, os) for key, each in declared.items()])


def build_packages(modules: Modules | None, os: str) -> list[str]:
    tools = (*compilers(modules, os), *mpis(modules, os))
    return list(dict.fromkeys(package for tool in tools for package in tool.build_packages))


def library_packages(modules: Modules | None, os: str) -> list[str]:
    tools = (*compilers(modules, os), *mpis(modules, os))
    return list(dict.fromkeys(package for tool in tools for package in tool.libraries))


def compiler(key: str, declared: Compiler, os: str) -> Tool:
    programs = {"CC": declared.cc, "CXX": declared.cxx, "FC": declared.fc}
    if declared.path:
        if not any(programs.values()):
            raise BadValueError(f"{key} names no program", "add `cc`, `cxx` or `fc`, like `cc: icx`")
        if declared.languages is not None:
            raise BadValueError(f"{key} has a path, so `cc`, `cxx` and `fc` tell its languages")
        return _vendors(key, declared, {name: each for name, each in programs.items() if each})
    if any(programs.values()):
        raise BadValueError(f"{key} names its programs, but no path", "add the `path` that holds their bin")
    distribution = _DISTRIBUTIONS[os]
    tool = _distributions(key, declared, os, "gcc", list(distribution.gccs))
    source = distribution.gccs[tool.version]
    languages = [each for each in _GCC if each == "c" or each in (declared.languages or _GCC)]
    packages = (source.package.format(distribution.gcc_packages[each]) for each in languages)
    return replace(
        tool,
        variables={_GCC[each][0]: _GCC[each][1] for each in languages} | declared.variables,
        links={name: source.program.format(_GCC[each][1]) for each in languages for name in _GCC[each][1:]},
        build_packages=(*packages, distribution.headers),
        libraries=distribution.gcc_libraries,
    )


def mpi(key: str, declared: Mpi, os: str) -> Tool:
    launch = {"SLURM_MPI_TYPE": declared.srun, "TACC_MPI_GETMODE": key.partition("/")[0]}
    if declared.path:
        return replace(_vendors(key, declared, launch), compilers=declared.compilers)
    distribution = _DISTRIBUTIONS[os]
    return replace(
        _distributions(key, declared, os, "mpich", [distribution.mpich]),
        variables=launch | declared.variables,
        links={name: distribution.mpich_program.format(name) for name in _MPI_WRAPPERS},
        library_path=distribution.mpich_library_path,
        build_packages=(distribution.mpich_headers,),
        libraries=(distribution.mpich_libraries,),
        compilers=declared.compilers,
    )


def _vendors(key: str, declared: Toolchain, variables: dict[str, str]) -> Tool:
    name, _, version = key.partition("/")
    if not version:
        raise BadValueError(f"{key} has a path, so it needs a version", f"write it like {key}/24.1")
    return _tool(key, name, version, declared, variables | declared.variables)


def _distributions(key: str, declared: Toolchain, os: str, provided: str, versions: list[str]) -> Tool:
    name, _, version = key.partition("/")
    if name != provided or (version and version not in versions):
        known = ", ".join(f"{provided}/{each}" for each in versions)
        raise BadValueError(f"{os} has no {key}", f"it has {known}; for any other, give its `path`")
    return _tool(key, name, version or versions[0], declared, {})


def _tool(key: str, name: str, version: str, declared: Toolchain, variables: dict[str, str]) -> Tool:
    label = declared.label or name + version.partition(".")[0]
    return Tool(key, name, version, label, declared.path, variables, links={})


def _distinct(tools: list[Tool]) -> list[Tool]:
    """`gcc` and `gcc/12` are one where 12 is the distribution's own; the first to be declared holds."""
    by_module: dict[str, Tool] = {}
    for tool in tools:
        by_module.setdefault(tool.module, tool)
    return list(by_module.values())
