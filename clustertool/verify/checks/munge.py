"""A credential made on the node is accepted on Slurm's controller."""

import pytest
import testinfra
from testinfra.host import Host

from clustertool.verify.scope import Scope


@pytest.mark.nodes("@boot,@sdb,@eslogin,@compute")
def test_munge(host: Host, verify_scope: Scope) -> None:
    made = host.run("munge --no-input")
    if made.failed:
        pytest.fail(f"cannot make a credential: {made.stderr.strip()}")
    # The credential is root's, so it stays off command lines.
    credential = b"".join(line for line in made.stdout_bytes.splitlines() if line.startswith(b"MUNGE:"))
    read = testinfra.get_host(verify_scope.controller).run("unmunge --keys=STATUS", stdin=credential)
    if read.failed:
        said = " ".join((read.stderr or read.stdout).split())
        pytest.fail(f"{verify_scope.controller} does not accept this node's credential: {said}")
