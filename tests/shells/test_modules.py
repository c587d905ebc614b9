"""Lmod's hierarchy over the declared compilers and MPIs, and its cache."""

import pytest

ENVIRONMENT = {
    "modules": {
        "paths": ["/opt/vendor/modulefiles"],
        "compilers": {
            "gcc": {},
            "gcc/12": {"languages": ["c"]},
            "acme/3.1": {
                "path": "/opt/vendor/cc",
                "cc": "acc",
                "variables": {"LICENCE": 'a "b" \\ $$c', "CPATH": "/opt/vendor/cc/include:$CPATH"},
            },
        },
        "mpi": {
            "mpich": {"compilers": ["gcc"]},
            "fastmpi/2.0": {"path": "/opt/vendor/mpi", "srun": "pmix", "variables": {"FAST_CC": "$CC"}},
        },
    }
}
MODULEFILES = {
    "modulefiles/git/2.0.lua": 'setenv("GIT", "core")',
    "gcc14/modulefiles/boost/1.0.lua": 'setenv("BOOST", "for 14")',
    "gcc12/modulefiles/boost/1.0.lua": 'setenv("BOOST", "for 12")',
    "gcc14/mpich4/modulefiles/petsc/3.6.lua": 'setenv("PETSC", "for 14")',
    "modulefiles/old/1.0": "#%Module1.0\nsetenv OLD [expr 6 * 7]\nset-alias oldalias {echo aliased}\n",
}
PROGRAMS = {
    "mpicc": ("c", "#include <mpi.h>\nint main() { MPI_Init(0, 0); MPI_Finalize(); return 7; }"),
    "mpicxx": (
        "cc",
        "#include <mpi.h>\nint main() { MPI_Init(0, 0); MPI_Finalize(); return *new int(7); }",
    ),
    "mpif90": ("f90", "use mpi\ncall MPI_Init(i)\ncall MPI_Finalize(i)\nstop 7\nend\n"),
}


@pytest.fixture(scope="module")
def site(machine):
    machine.apply(environment=ENVIRONMENT)
    for path, text in MODULEFILES.items():
        machine.write(f"/opt/apps/{path}", text)
    machine.write("/opt/vendor/modulefiles/perftools/1.0", "#%Module\nsetenv PERF on\n")
    for program in ("cc/bin/acc", "mpi/bin/mpicc", "mpi/bin/mpirun"):
        machine.write(f"/opt/vendor/{program}", f"#!/bin/sh\necho {program}\n")
    machine.root("chmod -R 755 /opt/vendor; mkdir /opt/vendor/mpi/lib; update-module-cache")
    yield machine
    machine.root("rm -r /opt/apps /opt/vendor")


def lines(site, user, command):
    return site.ssh(user, command).stdout.splitlines()


def test_a_compiler_swap_reloads_what_it_can_and_marks_the_rest_inactive(site, user):
    show = "printenv LOADEDMODULES; printenv BOOST; printenv PETSC"
    done = site.ssh(
        user, f"ml git boost petsc; module swap gcc gcc/12; {show}; module list; ml gcc/14; {show}"
    )
    swapped, boost, back, *values = done.stdout.splitlines()
    assert set(swapped.split(":")) == {"git/2.0", "gcc/12", "mpich/4.2", "boost/1.0"} and boost == "for 12"
    assert "petsc" in done.stderr.rpartition("Inactive Modules")[2]
    assert "petsc/3.6" in back and values == ["for 14", "for 14"]


def test_the_mpi_wrapper_uses_the_loaded_compiler(site):
    major = "echo __GNUC__ | mpicc -E -P -x c -"
    assert lines(site, "bash", f"{major}; ml gcc/12; {major}; cc -dumpversion") == ["14", "12", "12"]


@pytest.mark.parametrize("wrapper", PROGRAMS)
def test_the_wrappers_build_programs_that_run(site, wrapper):
    suffix, text = PROGRAMS[wrapper]
    site.write(f"/home/bash/program.{suffix}", text)
    found, status = lines(site, "bash", f"which {wrapper}; {wrapper} program.{suffix}; ./a.out; echo $?")
    assert "/mpich4/" in found and status == "7"


@pytest.mark.parametrize("launcher", ["mpirun", "mpiexec", "mpiexec.hydra"])
def test_other_launchers_point_to_ibrun(site, launcher):
    for choice in ("true", "ml fastmpi"):
        done = site.ssh("bash", f"{choice}; {launcher} -n 2 touch ran; echo $?; ls")
        assert done.stdout == "1\n" and "ibrun" in done.stderr


def test_a_users_own_launcher_comes_first(site):
    assert lines(site, "bash", "PATH=/opt/vendor/mpi/bin:$PATH; mpirun") == ["mpi/bin/mpirun"]


def test_a_family_has_one_member_and_a_vendors_tools_are_found(site, user):
    names = "LOADEDMODULES LMOD_FAMILY_COMPILER LMOD_FAMILY_MPI SLURM_MPI_TYPE"
    names += " FAST_CC LICENCE LD_LIBRARY_PATH CPATH"
    show = "; ".join(f"printenv {name}" for name in names.split())
    assert lines(site, user, f"ml fastmpi; ml acme; acc; mpicc; {show}") == [
        *("cc/bin/acc", "mpi/bin/mpicc", "acme/3.1:fastmpi/2.0", "acme", "fastmpi", "pmix", "acc"),
        *('a "b" \\ $c', "/opt/vendor/mpi/lib", "/opt/vendor/cc/include"),
    ]
    assert site.ssh(user, "ml acme; module load mpich", check=False).returncode != 0


def test_purging_leaves_nothing_behind(site):
    left = site.ssh("bash", "ml fastmpi; ml acme; module purge; env | grep -v ^_").stdout
    assert "/opt/vendor/cc" not in left and "/opt/vendor/mpi" not in left and "SLURM_MPI_TYPE" not in left


def test_the_hierarchy_hides_what_needs_another_module_and_spider_finds_it(site):
    assert site.ssh("bash", "module purge; module load petsc", check=False).returncode != 0
    assert "gcc/14  mpich/4.2" in site.ssh("bash", "module purge; module spider petsc/3.6").stderr


def test_tcl_modulefiles_work(site, user):
    assert lines(site, user, "ml old perftools; printenv OLD; printenv PERF") == ["42", "on"]


def test_a_nested_terminal_gets_the_aliases_of_inherited_modules(site, user):
    assert "aliased\n" in site.terminal(user, f"ml old\n{user}\noldalias\nexit")


def test_collections(site, user):
    show = "printenv LOADEDMODULES"
    site.ssh(user, "ml petsc; module save solver; module purge; ml git gcc/12; module save")
    assert lines(site, user, f"{show}; ml r solver; {show}; module reset; {show}") == [
        "git/2.0:gcc/12",
        "gcc/14:mpich/4.2:petsc/3.6",
        "gcc/14:mpich/4.2",
    ]


def test_manuals_stay_in_reach_when_a_module_adds_some(site):
    site.write("/home/bash/mine/docs/1.lua", 'prepend_path("MANPATH", "/opt/docs")')
    (path,) = lines(site, "bash", "module use ~/mine; ml docs; printenv MANPATH")
    assert path.split(":")[0] == "/opt/docs" and "" in path.split(":")


def is_current(site):
    return site.root("update-module-cache --check", check=False).returncode == 0


def is_known(site, name):
    return name in site.ssh("bash", "module -t spider").stderr.split()


def test_the_cache_is_used_and_follows_the_tree(site):
    new = "/opt/apps/gcc14/mpich4/modulefiles/new/1.0.lua"
    assert is_current(site)
    site.write(new, "")
    assert not is_current(site) and not is_known(site, "new/1.0")
    site.root("update-module-cache")
    assert is_current(site) and is_known(site, "new/1.0")
    site.root(f"rm {new}; update-module-cache")
    assert is_current(site) and not is_known(site, "new/1.0")


def test_the_cache_watches_trees_that_a_module_opens(site):
    site.write("/opt/apps/modulefiles/bio/1.lua", 'prepend_path("MODULEPATH", "/opt/vendor/bio")')
    site.root("update-module-cache")
    assert is_current(site)
    site.write("/opt/vendor/bio/blast/2.lua", "")
    site.root("update-module-cache")
    assert is_known(site, "blast/2")


def test_an_unchanged_cache_is_kept_from_expiring_but_not_rebuilt(site):
    cache = "/opt/apps/.lmod/debian13/spiderT.lua"
    before = site.root(f"touch -d '2 days ago' {cache}; stat -c %i {cache}").stdout
    assert site.root(f"update-module-cache; find {cache} -mmin -5 -printf '%i\\n'").stdout == before


def test_the_cache_is_built_without_privilege_and_survives_a_broken_modulefile(site):
    site.write("/opt/apps/modulefiles/who/1", '#%Module\nmodule-whatis "Description: by [exec id -un]"\n')
    site.write("/opt/apps/modulefiles/broken/1.lua", "this is not Lua")
    site.write("/opt/apps/modulefiles/restricted/1.lua", "")
    site.root("chmod 750 /opt/apps/modulefiles/restricted; update-module-cache")
    assert "by nobody" in site.root("cat /opt/apps/.lmod/debian13/spiderT.lua").stdout
    assert is_known(site, "git/2.0") and not is_known(site, "restricted/1")
