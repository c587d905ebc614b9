"""One declaration gives every kind of shell the same environment."""

import os
import shlex

import pytest

from tests.support.shells import SHELLS, variables

AWKWARD = """it's "quoted" `id` $(id) \\ {{ 1 }} ! *"""
STORAGE = {
    "/work": {"server": "boot", "variable": "WORK"},
    "/scratch": {"server": "boot", "variable": "SCRATCH"},
    "/corral": {"server": "boot", "variable": "CORRAL"},
}
FILES = {
    "banner.sh": "echo Welcome; echo Beware >&2; export FROM_SCRIPT=$CLUSTER_NODE_TYPE\n"
    "case $- in *i*) ;; *) cat ;; esac\n",
    "banner.csh": "echo Welcome; sh -c 'echo Beware >&2'; setenv FROM_SCRIPT $CLUSTER_NODE_TYPE\n",
    "cray.sh": "export CRAY_SCRIPT=yes\n",
    "cray.csh": "setenv CRAY_SCRIPT yes\n",
}
ENVIRONMENT = {
    "variables": {"AWKWARD": AWKWARD, "PATH": "/opt/site/bin:$PATH", "DATA": "$WORK/data"},
    "aliases": {"greet": "echo hello"},
    "scripts": ["banner.sh", "banner.csh"],
    "named": {
        "tacc_env": {"mask": ["/etc/profile.d/vendor.sh", "/etc/profile.d/vendor.csh"]},
        "cray_env": {
            "marker": "~/.use_cray_modules",
            "variables": {"PE_ENV": "GNU"},
            "aliases": {"greet": "echo howdy"},
            "scripts": ["cray.sh", "cray.csh"],
            "modules": ["gcc"],
        },
        "bare_env": {"modules": []},
    },
    "modules": {},
}
OF_THE_CONNECTION = {"SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "TERM", "SHLVL", "_", "OLDPWD", "REMOTEHOST"}
OF_TCSH = {"GROUP", "HOST", "HOSTTYPE", "MACHTYPE", "OSTYPE", "VENDOR"}


def declare(machine, node="login", **changes):
    machine.apply(node, FILES, storage=STORAGE, environment=ENVIRONMENT | changes)


@pytest.fixture(scope="module")
def site(machine):
    machine.write("/etc/profile.d/vendor.sh", 'export VENDORS="${VENDORS-}x"\n')
    machine.write("/etc/profile.d/vendor.csh", "setenv VENDORS `printenv VENDORS`x\n")
    declare(machine)
    machine.root(
        f"for user in {' '.join(SHELLS)}; do mkdir -p /work/$user /scratch/$user /corral/$user; done"
    )
    yield machine
    machine.apply()
    machine.root("rm /etc/profile.d/vendor.*")


@pytest.fixture
def changed(site):
    yield lambda *node, **changes: declare(site, *node, **changes)
    declare(site)


def environment(site, user, run, command="env -0"):
    run(user, f"{command} >! ~/seen" if user == "tcsh" else f"{command} >~/seen")
    found = variables(site.root(f"cat /home/{user}/seen; rm /home/{user}/seen").stdout)
    return {name: value for name, value in found.items() if name not in OF_THE_CONNECTION | OF_TCSH}


def test_every_way_in_gives_the_same(site, user):
    by_ssh = environment(site, user, site.ssh)
    assert by_ssh["AWKWARD"] == AWKWARD
    assert by_ssh["DATA"] == f"/work/{user}/data"
    assert by_ssh["FROM_SCRIPT"] == "login"
    assert by_ssh["LOADEDMODULES"] == "gcc/14:mpich/4.2"
    assert environment(site, user, site.login) == by_ssh
    assert environment(site, user, site.terminal) == by_ssh
    assert environment(site, user, lambda user, line: site.terminal(user, f"{user}\n{line}\nexit")) == by_ssh


def test_the_three_shells_agree(site):
    bash, zsh, tcsh = (
        {
            name: value.replace(user, "USER")
            if name in ("USER", "LOGNAME")
            else value.replace(f"/{user}", "/")
            for name, value in environment(site, user, site.ssh).items()
        }
        for user in SHELLS
    )
    assert bash == zsh == tcsh


@pytest.mark.parametrize("child", ["bash", "zsh", "tcsh", "bash -l", "zsh -l", "bash -i", "dash -l"])
def test_a_script_inherits_the_modules_that_were_chosen(site, user, child):
    chosen = "module unload mpich; module load gcc; "
    parent = environment(site, user, site.ssh, f"{chosen} env -0")
    site.write("/tmp/script", "env -0 >> ~/seen\n")
    site.ssh(user, f"{chosen} touch ~/seen; {child} /tmp/script")
    inherited = variables(site.root(f"cat /home/{user}/seen").stdout)
    assert inherited["LOADEDMODULES"] == "gcc/14"
    assert {name: inherited.get(name) for name in parent} == parent


@pytest.mark.parametrize("child", SHELLS)
def test_a_script_has_module_and_the_cd_aliases(site, user, child):
    site.write(
        "/tmp/script", "ml -mpich\nprintenv LOADEDMODULES\ncdw\npwd\ncds\npwd\ncdcorral\npwd\ncdh\npwd\n"
    )
    shown = site.ssh(user, f"exec {child} /tmp/script").stdout.split()
    assert shown == ["gcc/14", *(f"/{folder}/{user}" for folder in ("work", "scratch", "corral", "home"))]


def test_a_terminal_has_aliases_and_one_banner(site, user):
    shown = site.terminal(user, "greet\ncds\npwd")
    assert "hello\n" in shown and f"/scratch/{user}\n" in shown
    assert shown.count("Welcome") == 1


def test_a_shell_that_is_not_interactive_prints_nothing_and_reads_nothing(site, user):
    site.ssh(user, "module save")
    site.root(f"sed -i 's/mpich/gone/g' $(find /home/{user} -name default)")
    done = site.ssh(user, "cat", stdin="data")
    assert (done.stdout, done.stderr) == ("data", "")


@pytest.mark.parametrize("copy", ["scp {} {}", "scp -O {} {}", "rsync {} {}"], ids=["sftp", "scp", "rsync"])
def test_files_travel(site, user, copy):
    there = f"{user}@localhost:file"
    done = site.root(
        f"cd $(mktemp -d); head -c 99999 /dev/urandom >sent; {copy.format('sent', there)};"
        f"{copy.format(there, 'back')}; cmp sent back; echo 'rm file' | sftp -b - {user}@localhost >/dev/null"
    )
    assert done.stdout + done.stderr == ""


def test_a_user_switches_environments_and_back(site, user):
    tacc = environment(site, user, site.ssh)
    assert tacc["CLUSTER_ENVIRONMENT"] == "tacc_env"
    assert not {"VENDORS", "PE_ENV", "CRAY_SCRIPT"} & set(tacc)

    told = site.ssh(user, "cray_env; bash -lc 'printenv CLUSTER_ENVIRONMENT'").stdout
    assert told.startswith("Log out and in again") and told.endswith("\ntacc_env\n")
    site.root(f"test -f /home/{user}/.use_cray_modules")
    cray = environment(site, user, site.ssh)
    expected = {"VENDORS": "x", "PE_ENV": "GNU", "CRAY_SCRIPT": "yes", "LOADEDMODULES": "gcc/14"}
    assert {name: cray[name] for name in expected} == expected
    assert environment(site, user, site.login) == cray
    assert "howdy\n" in site.terminal(user, "greet")

    site.ssh(user, "bare_env")
    assert site.root(f"cd /home/{user}; echo .use*").stdout == ".use_bare_env\n"
    assert not environment(site, user, site.ssh).get("LOADEDMODULES")
    assert "Lmod" not in site.terminal(user, "")
    site.ssh(user, "tacc_env")
    assert environment(site, user, site.ssh) == tacc


def test_each_environment_has_collections_of_its_own(site):
    site.ssh("bash", "module purge; module save; cray_env")
    assert site.ssh("bash", "printenv LOADEDMODULES").stdout == "gcc/14\n"


def test_a_mistyped_switch_changes_nothing(site):
    done = site.ssh("bash", "cray_env off", check=False)
    assert done.returncode == 2 and "tacc_env cray_env bare_env" in done.stdout
    assert site.ssh("bash", "printenv CLUSTER_ENVIRONMENT").stdout == "tacc_env\n"


def test_a_vendors_script_is_given_back_as_it_was(site, changed):
    changed(named={})
    assert site.root("cat /etc/profile.d/vendor.sh").stdout == 'export VENDORS="${VENDORS-}x"\n'
    assert site.ssh("bash", "cray_env", check=False).returncode == 127


def test_root_loads_no_module(site):
    shown = site.ssh("root", 'echo "[$LOADEDMODULES]"; module reset; echo $LOADEDMODULES').stdout
    assert shown == "[]\ngcc/14:mpich/4.2\n"


def types(site):
    return {
        site.ssh(user, "echo $CLUSTER_NODE_TYPE `printenv FROM_SCRIPT || true`").stdout for user in SHELLS
    }


def test_the_node_type_comes_from_groups_unless_the_kernel_matches(site, changed):
    this_kernel = f"{os.uname().release[:3]}*"
    changed("c1", node_types={"service": "*-cray_ari_s"})
    assert types(site) == {"compute compute\n"}
    changed("c1", node_types={"service": "*-cray_ari_s", "login": ["*-default", this_kernel]})
    assert types(site) == {"login login\n"}
    changed("c1", node_types={"service": this_kernel})
    assert types(site) == {"service\n"}
    assert site.login("bash", 'echo "[$WORK$LOADEDMODULES] $VENDORS"').stdout == "[] x\n"


def test_shells_start_with_hardly_any_variables_and_strict_options(site):
    show = shlex.quote("printenv LOADEDMODULES")
    for shell in ("bash -l -eu -c", "zsh -l -eu -c", "dash -l -c", "tcsh -c"):
        done = site.root(f"runuser -u bash -- env -i PATH=/usr/bin HOME=/home/bash {shell} {show}")
        assert (done.stdout, done.stderr) == ("gcc/14:mpich/4.2\n", ""), shell


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_a_login_shell_under_cron_gets_the_users_own_folders(site, shell):
    """Debian's cron sets no USER."""
    cron = "env -i HOME=$HOME LOGNAME=$LOGNAME PATH=/usr/bin:/bin"
    assert site.ssh("bash", f"{cron} {shell} -lc 'echo $WORK'").stdout == "/work/bash\n"


def test_reading_the_profile_again_keeps_the_modules(site):
    before, after = site.login("bash", "echo $PATH; . /etc/profile; echo $PATH").stdout.split()
    assert "mpich4" in before and after == before


def test_shells_work_while_the_modules_are_still_to_be_deployed(site, user):
    site.root("cd /etc/clustertool/startup; for file in modules.*; do mv $file $file.away; done")
    try:
        done = site.ssh(user, "printenv FROM_SCRIPT")
        assert (done.stdout, done.stderr) == ("login\n", "")
        assert "not found" not in site.terminal(user, "")
    finally:
        site.root("cd /etc/clustertool/startup; for file in *.away; do mv $file ${file%.away}; done")
