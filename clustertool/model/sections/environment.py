"""The `environment` section."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator

from clustertool.model import values as v
from clustertool.model.sections.base import NamedFile, Section, as_list

Language = Literal["c", "c++", "fortran"]
NodeType = Literal["login", "compute", "service"]

_Listed = BeforeValidator(as_list, list[str] | str)
_EnvironmentName = Annotated[
    str,
    v.matching(
        r"[a-z][a-z0-9_]{0,31}_env",
        "a name for an environment",
        "it is also a command: write it like cray_env",
    ),
]
_Marker = Annotated[
    str,
    v.matching(
        r"(~/)?\.?[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}",
        "the name of a file in the home directory",
        "write it like ~/.use_cray_modules",
    ),
    AfterValidator(lambda marker: marker.removeprefix("~/")),
]
_KernelPattern = Annotated[
    str, v.matching(r"[A-Za-z0-9_.+*?-]+", "a pattern for `uname -r`", 'write it like "*-cray_ari_c"')
]
_Module = Annotated[
    str,
    v.matching(r"[A-Za-z0-9_][A-Za-z0-9_.+/-]*", "a module", "give one an item: [gcc, mpich/4.2]"),
]
_Toolchain = Annotated[
    str,
    v.matching(
        r"[a-z][a-z0-9_]{0,31}(/[0-9][A-Za-z0-9_.]{0,31})?",
        "a compiler or MPI",
        "write NAME or NAME/VERSION in lower case, like gcc/12",
    ),
]
_Label = Annotated[str, v.matching(r"[a-z][a-z0-9_]{0,39}", "a label", "write it like gcc9_1")]
_Program = Annotated[
    str,
    v.matching(r"[A-Za-z0-9_][A-Za-z0-9_.+-]*", "a program's name", "name one in the path's bin, like icx"),
]
_MpiType = Annotated[
    str, v.matching(r"[a-z][a-z0-9_]*", "an MPI type", "`srun --mpi=list` shows them: pmi2, pmix and so on")
]
_Modules = Annotated[tuple[_Module, ...], _Listed, v.Distinct]
_Paths = Annotated[tuple[v.AbsolutePath, ...], _Listed, v.Distinct]


class Toolchain(Section):
    """A vendor's if it has a `path`, else the distribution's."""

    path: v.AbsolutePath | None = None
    label: _Label | None = None
    variables: dict[v.Identifier, v.Line] = {}


class Compiler(Toolchain):
    """A compiler's module: the distribution's gcc, or a vendor's at `path`, with `cc`, `cxx` and `fc`."""

    languages: Annotated[tuple[Language, ...], _Listed, v.Distinct] | None = None
    cc: _Program | None = None
    cxx: _Program | None = None
    fc: _Program | None = None


class Mpi(Toolchain):
    """An MPI's module under each of `compilers`: the distribution's mpich, or a vendor's at `path`."""

    compilers: Annotated[tuple[_Toolchain, ...], _Listed, v.Distinct] | None = None
    srun: _MpiType = "pmi2"


class Modules(Section):
    """Lmod. Unless told otherwise, users start with the first compiler and the first MPI."""

    default: _Modules | None = None
    paths: _Paths = ()
    compilers: dict[_Toolchain, Compiler] | None = None
    mpi: dict[_Toolchain, Mpi] | None = None
    compilers_on: Annotated[tuple[v.GroupName, ...], _Listed, v.Distinct] = ("eslogin", "compute")


class Declarations(Section):
    variables: dict[v.Identifier, v.Line] = {}
    aliases: dict[v.Name, v.Line] = {}
    scripts: tuple[NamedFile, ...] = ()


class NamedEnvironment(Declarations):
    """What a user gets, besides the common settings, after running the command of this name."""

    marker: _Marker | None = None
    mask: _Paths = ()
    modules: _Modules | None = None
    module_paths: _Paths = ()


class Environment(Declarations):
    """What every shell on login and compute nodes starts with. The first of `named` is the default."""

    named: dict[_EnvironmentName, NamedEnvironment] = {}
    node_types: dict[NodeType, Annotated[tuple[_KernelPattern, ...], _Listed, v.Distinct]] = {}
    modules: Modules | None = None

    @property
    def markers(self) -> dict[str, str]:
        """The file in the home directory that chooses each environment but the default."""
        return {name: each.marker or f".use_{name}" for name, each in list(self.named.items())[1:]}
