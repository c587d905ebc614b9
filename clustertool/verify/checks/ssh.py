"""The node answers with a known host key, and the deploy account can act as root."""

import pytest
import testinfra

from clustertool.model.cluster import Node
from clustertool.verify.backend import Backend


def test_ssh(node: Node) -> None:
    if cause := Backend.connections.failure(node.name):
        pytest.fail(cause)
    done = testinfra.get_host(node.name).run("id -u")
    if done.stdout.split()[-1:] != ["0"]:
        pytest.fail(f"cannot act as root: {done.stderr.strip() or done.stdout.strip()}")
