"""An instance image made from an archive and a recipe. It needs no lab."""

import io
import json
import tarfile

import pytest

from clustertool.errors import UsageError
from clustertool.model.load import load_cluster
from clustertool.workflows.login_images import built, instance_blueprint

CLUSTER = """\
version: 1
name: demo
target: lab
networks: {compute: {subnet: 10.10.16.0/20}}
nodes:
  head: {groups: [boot, sdb, eslogin], addresses: {compute: 10.10.16.2}}
  n[1-2]: {groups: [compute], addresses: {compute: 10.10.17.1}}
environment: {variables: {SITE: here}}
logins:
  images: {vendor: {oci: vendor.tar, recipe: extras, packages: [bc]}}
  brokers: {main: {}}
"""


def blueprint(folder, name, text=CLUSTER):
    (folder / "cluster.yml").write_text(text)
    cluster = load_cluster(folder / "cluster.yml")
    return instance_blueprint(cluster, name, cluster.nodes["head"])


def add_text(archive, name, text):
    member = tarfile.TarInfo(name)
    member.size = len(text)
    archive.addfile(member, io.BytesIO(text.encode()))


def test_the_environment_changes_an_image_but_nodes_and_users_do_not(tmp_path):
    first = blueprint(tmp_path, "default").id
    grown = CLUSTER.replace("n[1-2]", "n[1-9]") + "users: {ada: {uid: 2001}}\n"
    assert blueprint(tmp_path, "default", grown).id == first
    assert blueprint(tmp_path, "default", CLUSTER.replace("here", "there")).id != first


def test_a_missing_source_is_named(tmp_path):
    with pytest.raises(UsageError, match="images/extras: the instance image vendor"):
        blueprint(tmp_path, "vendor")


@pytest.mark.slow
def test_an_archive_gets_the_packages_and_the_recipe_and_no_key(tmp_path):
    with (
        built(blueprint(tmp_path, "default"), print) as base,
        tarfile.open(tmp_path / "vendor.tar", "w") as saved,
    ):
        with tarfile.open(base, "a") as layer:
            add_text(layer, "./opt/from-the-vendor", "1")
            add_text(layer, "./etc/munge/munge.key", "baked in")
        saved.add(base, "layer.tar")
        add_text(saved, "config.json", json.dumps({"architecture": "amd64"}))
        add_text(saved, "manifest.json", json.dumps([{"Config": "config.json", "Layers": ["layer.tar"]}]))
    (tmp_path / "images/extras").mkdir(parents=True)
    (tmp_path / "images/extras/setup.sh").write_text("touch /opt/from-the-recipe\n")
    with built(blueprint(tmp_path, "vendor"), print) as path, tarfile.open(path) as image:
        names = set(image.getnames())
    assert {"./opt/from-the-vendor", "./opt/from-the-recipe", "./usr/bin/bc", "./usr/bin/sbatch"} <= names
    assert "./etc/munge/munge.key" not in names
