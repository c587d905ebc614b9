"""`clustertool usage` over real SSH, to a controller that has records and no working sacct."""

import shutil

import pytest

from clustertool.model.load import load_cluster
from clustertool.usage.alps import convert
from clustertool.usage.files import Damage
from clustertool.usage.keeper import FOLDER
from clustertool.workflows.export import offline_renderer
from tests.support.alps import job_lines, log_text
from tests.support.fleet import SshFleet
from tests.support.site import Site


@pytest.fixture
def site(tmp_path):
    with SshFleet(1, private=[str(FOLDER)]) as fleet:
        yield Site(fleet, tmp_path / "site")


def put_program(site):
    cluster = load_cluster(site.directory / "cluster.yml")
    node = cluster.nodes["n001"]
    (role,) = (
        each for each in offline_renderer(cluster, [node]).bundle(node) if each.name == "launch_records"
    )
    for file in role.files:
        path = site.path("n001", file.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
        path.chmod(0o755)


def test_the_controller_answers_for_the_cluster(site, tmp_path):
    nodes = {"n001": {"groups": ["boot", "sdb", "compute"]}}
    site.describe(roles=(), nodes=nodes)
    assert "launch_records: true" in site.run("usage", status=2).stderr
    site.describe(roles=(), nodes=nodes, extra="slurm: {launch_records: true}")
    assert "deploy first" in site.run("usage", status=1).stderr

    put_program(site)
    log = tmp_path / "apsched0303"
    log.write_text(log_text(job_lines(7, 0, 99, "1-2", [(0, 90, "a", "1"), (0, 90, "b", "2")])))
    list(convert([log], 2011, tmp_path, Damage()))
    shutil.copy(tmp_path / "20110303_launches", site.path("n001", str(FOLDER)))
    assert [row["job"] for row in site.json("usage", "packed", "--threshold", "2")["rows"]] == ["7"]
    done = site.run("usage", "--format", "html")
    assert done.stdout.count("<path") == 2
    assert "the latest jobs may be missing" in done.stderr
