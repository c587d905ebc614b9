from contextlib import closing

import pytest

from tests.support.firmware import Cable
from tests.support.pxe import boot_node, entry, mac_of

NODES = {
    "n[1-4]": entry(1, macs="macs.csv", kernel_args="console=ttyS0,115200 quiet"),
    "thin": entry(11, boot="nfs", mac=mac_of(11)),
    "fat": entry(12, boot="disk", mac=mac_of(12)),
    "foreign": entry(13, boot="other", mac=mac_of(13)),
}
MACS = {f"n{number}": mac_of(number) for number in range(1, 5)}


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with boot_node(tmp_path_factory.mktemp("pxe")) as boot:
        yield boot
        assert "Traceback" not in boot.log()


@pytest.fixture
def boot(started):
    """The boot node of NODES, where `boot.image` is their image, and nobody is armed or a stranger."""
    started.nodes, started.macs = dict(NODES), dict(MACS)
    started.describe(NODES, MACS)
    started.deploy()
    started.image = started.add_image("workers")
    started.call("forget_strangers")
    started.call("arm", ["fat"], None)
    started.call("assign", [node.name for node in started.cluster.booted], None)
    return started


@pytest.fixture
def cable(started):
    with closing(Cable()) as cable:
        yield cable
