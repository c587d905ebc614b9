"""Images that start from what podman saves."""

import io
import json
import subprocess
import tarfile

import pytest

from clustertool.deploy.records import Records
from clustertool.images.blueprint import Blueprints
from clustertool.images.tree import build_tree
from clustertool.model.load import load_cluster
from tests.support.images import Workshop

pytestmark = pytest.mark.slow

CONTAINERFILE = """\
FROM scratch
ADD tree.tar /
COPY old /opt/vendor/old
COPY old /opt/replaced/old
RUN rm -r /opt/vendor/old /opt/replaced && mkdir /opt/replaced && echo new >/opt/replaced/new \\
    && ssh-keygen -A && echo 0123456789abcdef0123456789abcdef >/etc/machine-id
"""


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oci")
    cluster = load_cluster(Workshop(folder).directory / "cluster.yml")
    blueprint = Blueprints(cluster, Records()).tree(cluster.booted)
    build_tree(blueprint, folder / "tree.tar", print)
    (folder / "old").write_text("old\n")
    (folder / "Containerfile").write_text(CONTAINERFILE)
    podman = ["podman", f"--root={folder}/storage", f"--runroot={folder}/run", "--storage-driver=vfs"]
    limits = ["--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"]
    options = ["--layers", "--isolation=chroot", "--pull=never", "--timestamp=0", *limits, "--tag=vendor"]
    subprocess.run(["unshare", "--net", "--mount", *podman, "build", *options, folder], check=True)
    for kind in ("oci-archive", "docker-archive"):
        subprocess.run(
            [*podman, "save", f"--format={kind}", f"--output={folder}/{kind}", "vendor"], check=True
        )
    return folder


@pytest.mark.parametrize("kind", ["oci-archive", "docker-archive"])
def test_an_archive_gets_a_kernel_and_the_roles_and_loses_its_keys(workshop, archives, kind):
    workshop.add(f"images: {{compute: {{oci: {archives / kind}}}}}")
    workshop.build()
    shown = workshop.inside(
        "find /opt /etc/ssh/ssh_host* -type f ! -name '*.pub'; cat /etc/machine-id; ls /lib/modules"
    )
    assert shown.split() == ["/opt/replaced/new", workshop.listing()[0]["kernel"]]


def test_an_archive_of_another_system_is_refused(workshop, archives):
    workshop.add(f"images: {{compute: {{oci: {archives / 'oci-archive'}}}}}")
    workshop.edit("boot: ram", "os: debian12\n    boot: ram")
    assert "holds debian13, but its nodes' os is debian12" in workshop.build(status=2).stderr


def tar_of(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in files.items():
            content = json.dumps(data).encode()
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def saved(architecture, layer):
    image = {"Config": "config", "Layers": [layer]}
    return tar_of({"manifest.json": [image], "config": {"architecture": architecture}, layer: "cut"})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html>Not found</html>", "it is no whole tar file"),
        (tar_of({"etc/os-release": ""}), "it has no index.json"),
        (tar_of({"index.json": {"manifests": [{}, {}]}}), "it holds 2 images for amd64"),
        (saved("s390x", "layer"), "it is for s390x, not amd64"),
        (saved("amd64", f"blobs/sha256/{'0' * 64}"), "is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_is_named_with_the_cause(workshop, content, cause):
    (workshop.directory / "base.tar").write_bytes(content)
    workshop.add("images: {compute: {oci: base.tar}}")
    errors = workshop.build(status=2).stderr
    assert "base.tar is not a usable OCI archive" in errors
    assert cause in errors
