"""One container with the startup and module roles and a real sshd on its own loopback, but no lab."""

import json
import secrets
import shlex
import subprocess
from contextlib import contextmanager

import yaml

from clustertool.deploy.packing import offline_call
from clustertool.lab.image import ensure_image
from clustertool.lab.podman import common_options, podman, remove, remove_cgroups
from clustertool.lab.recipe import load_recipe
from clustertool.lab.repository import Repository
from clustertool.model.load import load_cluster
from clustertool.model.rehearsal import rehearse
from clustertool.resources import INVENTORIES
from clustertool.workflows.export import offline_renderer

SHELLS = ("bash", "zsh", "tcsh")
CLUSTER = {
    "version": 1,
    "name": "shells",
    "target": "lab",
    "networks": {"compute": {"subnet": "10.10.16.0/20"}},
    "nodes": {
        "boot": {"groups": ["boot", "sdb"], "addresses": {"compute": "10.10.16.1"}},
        "login": {"groups": ["eslogin"], "addresses": {"compute": "10.10.16.2"}},
        "c1": {"groups": ["compute"], "addresses": {"compute": "10.10.16.3"}},
    },
    # Each is named after their shell.
    "users": {shell: {"uid": uid, "shell": f"/bin/{shell}"} for uid, shell in enumerate(SHELLS, 2001)},
}
START_SSHD = """
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
echo "localhost $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >/root/.ssh/known_hosts
cp /root/.ssh/id_ed25519.pub /etc/ssh/everyone
printf 'KexAlgorithms curve25519-sha256\nLogLevel ERROR\n' >/root/.ssh/config
printf '127.0.0.1 localhost\n' >/etc/hosts
mkdir -p /run/sshd
/usr/sbin/sshd -o AuthorizedKeysFile=/etc/ssh/everyone -o AuthorizedKeysCommand=none -o PrintLastLog=no
"""


class Machine:
    def __init__(self, name, folder):
        self.name, self.folder = name, folder

    def apply(self, node="login", files=(), roles=("users", "environment", "modules"), **sections):
        """Gives the container that node's shells. `files` lie beside the cluster file."""
        for name, text in dict(files).items():
            (self.folder / name).write_text(text)
        (self.folder / "cluster.yml").write_text(yaml.safe_dump(CLUSTER | sections, sort_keys=False))
        cluster = load_cluster(self.folder / "cluster.yml")
        bundle = offline_renderer(cluster, [cluster.nodes[node]]).bundle(cluster.nodes[node])
        wanted = tuple(role for role in bundle if role.name in roles)
        command, request = offline_call(wanted)
        done = subprocess.run(self._exec(*command), input=request, stdout=subprocess.PIPE, check=True)
        assert json.loads(done.stdout) == {}

    def root(self, script, stdin="", check=True):
        done = subprocess.run(
            self._exec("sh", "-ec", script), input=stdin, capture_output=True, text=True, timeout=90
        )
        assert not check or done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
        return done

    def write(self, path, text, owner="root"):
        self.root(f"mkdir -p $(dirname {path}); cat >{path}; chown {owner} {path}", text)

    def ssh(self, user, command, stdin="", check=True):
        """`ssh NODE COMMAND`, which starts no login shell."""
        return self.root(f"ssh {user}@localhost {shlex.quote(command)}", stdin, check)

    def login(self, user, lines):
        """A login shell that reads its commands from a pipe."""
        return self.root(f"ssh -T {user}@localhost", lines + "\n")

    def terminal(self, user, lines):
        """All that a terminal shows of a login session."""
        return self.root(f"TERM=dumb ssh -tt {user}@localhost", f"{lines}\nexit 0\n").stdout.replace("\r", "")

    def reset_homes(self):
        self.root(
            f"for user in {' '.join(SHELLS)}; do rm -rf /home/$user; mkdir /home/$user;"
            " touch /home/$user/.hushlogin /home/$user/.zshrc; chown -R $user /home/$user; done"
        )

    def _exec(self, *command):
        return ["podman", "--runtime=runc", "exec", "--interactive", self.name, *command]


def lab_image(folder, owner):
    """That of the example lab, so that no other has to be built."""
    cluster = rehearse(load_cluster(INVENTORIES / "lab" / "cluster.yml"))
    nodes = list(cluster.nodes.values())
    bundles = map(offline_renderer(cluster, nodes).bundle, nodes)
    packages = {name for bundle in bundles for role in bundle for name in role.packages if name[-1] != "-"}
    repository = Repository(load_recipe("debian13"), folder / "repository")
    repository.update(packages, folder / "packages", print)
    return ensure_image(repository, packages, owner, print)


@contextmanager
def running_machine(folder, *more_options):
    owner = f"shells{secrets.token_hex(4)}"
    machine = Machine(f"clustertool-{owner}", folder)
    try:
        options = [f"--name={machine.name}", "--network=none", "--hostname=localhost", *common_options(owner)]
        options += more_options
        podman("run", "--detach", *options, lab_image(folder, owner), "bash", "-c", "sleep infinity & wait")
        machine.root(START_SSHD)
        yield machine
    finally:
        remove(machine.name)
        remove_cgroups(owner)


def variables(text):
    """What `env -0` printed."""
    return dict(entry.split("=", 1) for entry in text.split("\0") if "=" in entry)
