"""Puts images straight into a Kubernetes host's containerd, so that no registry is needed."""

from __future__ import annotations

import hashlib
import io
import json
import os
import platform
import shutil
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from clustertool.errors import ClustertoolError
from clustertool.logins.podman import REPOSITORY
from clustertool.logins.programs import output_of
from clustertool.node.commands import ENVIRONMENT

# Only a skeleton: a replica runs its host's /usr and /etc, and so knows users exactly as the host does.
BROKER_IMAGE = "localhost/clustertool-broker:1"
_SKELETON_FOLDERS = ("root", "run", "tmp", "var", "var/lib")
_SKELETON_LINKS = {"var/run": "../run", **{name: f"usr/{name}" for name in ("bin", "lib", "lib64", "sbin")}}
_CTR = ("ctr", "--namespace=k8s.io", "images")
_LABEL = "clustertool.id"
_PINNED = "io.cri-containerd.pinned=pinned"  # Or the kubelet may delete it when the disk fills.
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def instance_image(name: str) -> str:
    return f"{REPOSITORY}/{name}:current"


def has_image(tag: str, identity: str) -> bool:
    return bool(_ctr("list", "--quiet", f'name=="{tag}",labels."{_LABEL}"=="{identity}"').strip())


def add_image(tag: str, identity: str, tree: Path) -> None:
    with tempfile.NamedTemporaryFile(dir=tree.parent) as archive:
        write_archive(archive, tag, tree)
        _ctr("import", archive.name)
    _ctr("label", tag, f"{_LABEL}={identity}", _PINNED)


def has_broker_image() -> bool:
    return has_image(BROKER_IMAGE, "skeleton")


def add_broker_image() -> None:
    with tempfile.NamedTemporaryFile() as tree:
        with tarfile.open(tree.name, "w") as archive:
            for name in (*_SKELETON_FOLDERS, *_SKELETON_LINKS):
                member = tarfile.TarInfo(name)
                member.type = tarfile.SYMTYPE if name in _SKELETON_LINKS else tarfile.DIRTYPE
                member.mode, member.linkname = 0o755, _SKELETON_LINKS.get(name, "")
                archive.addfile(member)
        add_image(BROKER_IMAGE, "skeleton", Path(tree.name))


def write_archive(
    file: IO[bytes], tag: str, tree: Path, settings: Mapping[str, object] | None = None
) -> None:
    """An image with that tar file as its one layer, in the form of `docker save`."""
    checksum = hashlib.sha256()
    with tree.open("rb") as layer:
        while piece := layer.read(1 << 20):
            checksum.update(piece)
    config = {
        "os": "linux",
        "architecture": _ARCHITECTURES[platform.machine()],
        "config": settings or {},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{checksum.hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [tag], "Layers": ["layer.tar"]}]
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, described in (("manifest.json", manifest), ("config.json", config)):
            member, text = tarfile.TarInfo(name), json.dumps(described).encode()
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
        archive.add(tree, "layer.tar")
    file.flush()


def _ctr(*arguments: str) -> str:
    if not shutil.which("ctr", path=ENVIRONMENT["PATH"]):
        raise ClustertoolError(
            f"{os.uname().nodename} has no containerd, so it is no Kubernetes host of ours"
        )
    return output_of(*_CTR, *arguments, what=f"ctr images {arguments[0]}")
