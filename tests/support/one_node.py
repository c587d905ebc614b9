"""One container with no network and no systemd, given a node's roles as hardware would get them."""

import json
import secrets
import subprocess
from contextlib import contextmanager

from clustertool.deploy.packing import offline_call
from clustertool.lab.image import ensure_image
from clustertool.lab.podman import common_options, podman, remove, remove_cgroups
from clustertool.lab.recipe import load_recipe
from clustertool.lab.repository import Repository
from clustertool.model.load import load_cluster
from clustertool.node.change import STAGED
from clustertool.render.renderer import Renderer
from clustertool.render.state import Known
from tests.support.shells import Machine


class AnySecret(dict):
    def __contains__(self, name):
        return True

    def __missing__(self, name):
        return b"unused"


def roles_of(folder, text, name, roles, vault=()):
    (folder / "cluster.yml").write_text(text)
    cluster = load_cluster(folder / "cluster.yml")
    renderer = Renderer(cluster, Known(AnySecret(vault)))
    renderer.use_defaults(cluster.nodes.values())
    return tuple(role for role in renderer.bundle(cluster.nodes[name]) if role.name in roles)


def give(machine, roles):
    command, request = offline_call(roles)
    done = subprocess.run(machine._exec(*command), input=request, stdout=subprocess.PIPE, check=True)
    assert json.loads(done.stdout) == {}


def validate(machine, role):
    """As a deploy does first, and an offline run does not."""
    for file in role.files:
        machine.write(STAGED + file.path, file.content.decode())
    return machine.root("\n".join(role.validate), check=False)


@contextmanager
def container_with(folder, packages, *options):
    owner = f"node{secrets.token_hex(4)}"
    machine = Machine(f"clustertool-{owner}", folder)
    repository = Repository(load_recipe("debian13"), folder / "repository")
    repository.update(set(packages), folder / "packages", print)
    try:
        image = ensure_image(repository, packages, owner, print)
        options = (f"--name={machine.name}", "--network=none", "--hostname=localhost", *options)
        podman(
            "run", "--detach", *options, *common_options(owner), image, "bash", "-c", "sleep infinity & wait"
        )
        machine.root("echo 127.0.0.1 localhost >/etc/hosts")
        yield machine
    finally:
        remove(machine.name)
        remove_cgroups(owner)
