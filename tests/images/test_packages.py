"""Where an image's packages come from. Most of these build a tree, which has no kernel to wait for."""

import http.server
import tarfile
import threading

import pytest

from clustertool.deploy.records import Records
from clustertool.errors import ClustertoolError
from clustertool.images.blueprint import Blueprints
from clustertool.images.tree import build_tree
from clustertool.model.load import load_cluster
from tests.support.images import make_deb

pytestmark = pytest.mark.slow


def tree(workshop, *packages, **options):
    cluster = load_cluster(workshop.directory / "cluster.yml")
    blueprint = Blueprints(cluster, Records()).tree(cluster.booted, packages=packages)
    return build_tree(blueprint, workshop.directory / "tree.tar", print, **options)


def read(workshop, path):
    with tarfile.open(workshop.directory / "tree.tar") as archive:
        return archive.extractfile(f".{path}").read().decode()


@pytest.fixture
def light(workshop):
    """Nodes with hardly any roles."""
    workshop.write(
        "cluster.yml",
        """\
        version: 1
        name: light
        target: lab
        networks: {net: {subnet: 10.10.16.0/20, boot: true}}
        nodes:
          head: {groups: [boot], addresses: {net: 10.10.16.2}}
          n[1-2]: {groups: [workers], addresses: {net: 10.10.17.1}, boot: ram}
        roles: {all: [repositories, hosts, ssh_trust, sshd]}
        """,
    )
    (workshop.directory / "packages").mkdir()
    return workshop


@pytest.fixture
def repository(light, signer, tmp_path):
    folder = tmp_path / "repository"
    folder.mkdir()
    make_deb(folder, "tool", "1.0")
    signer.publish_debs(folder)
    light.write("site.asc", signer.key)
    light.add(f"packages:\n  repositories: {{site: {{url: 'file://{folder}', suite: ./, key: site.asc}}}}")
    return folder


def test_a_sites_package_finds_its_user_made_and_is_taken_again_when_rebuilt(light):
    light.write("roles/tool/state.yml", 'files: {/etc/sysusers.d/tool.conf: {content: "u tool 777\\n"}}')
    light.edit("roles: {", "roles: {workers: [tool], ")
    make_deb(light.directory / "packages", "tool", "1.9", postinst="id -u tool >/etc/tool")
    assert tree(light, "tool")["tool"] == "1.9"
    assert read(light, "/etc/tool") == "777\n"
    make_deb(light.directory / "packages", "tool", "1.9", postinst="echo rebuilt >/etc/tool")
    tree(light, "tool")
    assert read(light, "/etc/tool") == "rebuilt\n"
    make_deb(light.directory / "packages", "tool", "1.10")
    assert tree(light, "tool")["tool"] == "1.10"


def test_updates_come_only_with_refresh_and_within_the_pins(light, repository, signer):
    light.add("images: {workers: {packages: [tool]}}")
    light.build()
    make_deb(repository, "tool", "1.1")
    make_deb(repository, "tool", "2.0")
    make_deb(repository, "extra", "5")
    signer.publish_debs(repository)
    assert "unchanged" in light.build().stdout

    light.edit("packages: [tool]", "packages: [tool, extra]")
    assert light.build().stdout.splitlines()[1:] == ["  + extra 5"]
    assert "  ~ tool 1.0 -> 2.0" in light.build("--refresh").stdout.splitlines()
    assert "unchanged" in light.build("--refresh").stdout

    light.edit("  repositories:", "  pins: {tool: 1.*}\n  repositories:")
    assert light.build().stdout.splitlines()[1:] == ["  ~ tool 2.0 -> 1.1"]


def test_an_unsigned_repository_is_refused(light, repository):
    (repository / "InRelease").unlink()
    with pytest.raises(ClustertoolError, match="is not signed"):
        tree(light, "tool")


def test_an_unknown_package_is_named(light):
    with pytest.raises(ClustertoolError, match="Unable to locate package no-such-package"):
        tree(light, "no-such-package")


def test_the_clusters_proxy_is_asked(light, tmp_path, monkeypatch):
    asked = []

    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{proxy.server_port}"
        light.add(f"packages: {{proxy: '{address}'}}")
        monkeypatch.setenv("CLUSTERTOOL_CACHE", str(tmp_path / "cache"))
        for variable in ("CLUSTERTOOL_MIRROR", "CLUSTERTOOL_SECURITY_MIRROR"):
            monkeypatch.setenv(variable, f"{address}/debian")
        with pytest.raises(ClustertoolError, match="cannot read the package index"):
            tree(light)
        proxy.shutdown()
    # Only a proxy is given the whole URL.
    assert f"{address}/debian/dists/trixie/InRelease" in asked


def test_debian12(light):
    light.edit("boot: ram", "boot: ram, os: debian12")
    light.build()
    assert light.inside("cat /etc/debian_version", "workers").startswith("12.")
    assert light.listing()[0]["kernel"].startswith("6.1.")
