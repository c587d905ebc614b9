import pytest

from clustertool.model.ranges import expand
from tests.support.fleet import SshFleet
from tests.support.site import PRIVATE, Site


class Verifying(Site):
    def outcomes(self, *arguments, status=0):
        """{(check, node): (outcome, detail)}."""
        return {
            (result["check"], node): (result["outcome"], result["detail"])
            for result in self.json("verify", *arguments, status=status)["results"]
            for node in (expand(result["nodes"]) if result["nodes"] else [""])
        }

    def configure_ssh(self, text):
        """These lines win over the fleet's own."""
        self.write("ssh_config", f"{text}\nHost *\n{self.fleet.ssh_config.read_text()}")
        self.env["CLUSTERTOOL_SSH_CONFIG"] = str(self.directory / "ssh_config")


@pytest.fixture(scope="module")
def fleet():
    with SshFleet(3, private=PRIVATE) as fleet:
        yield fleet


@pytest.fixture
def site(fleet, tmp_path):
    site = Verifying(fleet, tmp_path / "site")
    site.describe(roles=())
    return site


@pytest.fixture
def put_program(fleet):
    """Puts a script ahead of a host's own program of that name."""
    placed = []

    def put(node, name, script):
        placed.append(fleet.root(node) / "usr/local/bin" / name)
        placed[-1].write_text(f"#!/bin/sh\n{script}\n")
        placed[-1].chmod(0o755)

    yield put
    for path in placed:
        path.unlink(missing_ok=True)
