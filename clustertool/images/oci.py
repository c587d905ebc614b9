"""The first layer of an image that starts from an OCI archive, or from one of `docker save`."""

import hashlib
import json
import os
import posixpath
import shutil
import stat
import tarfile
from pathlib import Path
from typing import IO, Any

from clustertool.errors import UsageError
from clustertool.images.blueprint import Blueprint
from clustertool.images.host import Report, run
from clustertool.images.layers import Layer, Layers, Step
from clustertool.images.sandbox import Sandbox

WHITEOUT = ".wh."
OPAQUE = ".wh..wh..opq"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_OS_OF_TREE = '. /etc/os-release; case "$ID $ID_LIKE" in *rhel*) ID=el ;; esac; echo "$ID${VERSION_ID%%.*}"'


def step(blueprint: Blueprint, layers: Layers, report: Report) -> Step:
    path, recipe = blueprint.oci, blueprint.recipe
    assert path

    def make(sandbox: Sandbox) -> None:
        report(f"Unpacking {path.name}")
        merged = layers.sandbox(tuple(Layer(each, {}) for each in _unpack(path, recipe.arch, layers)))
        found = merged.run(f"Reading the os-release of {path}", "/bin/sh", "-c", _OS_OF_TREE).strip()
        if found != recipe.os:
            raise UsageError(f"{path} holds {found}, but its nodes' os is {recipe.os}")
        merged.run("Removing its builder's settings", "rm", "-f", "/etc/resolv.conf", "/etc/hosts")
        merged.from_outside(
            "cp", "--archive", "--no-target-directory", merged.root, sandbox.changes, devices=True
        )

    return Step([blueprint.checksums.of_file(path), recipe.os, recipe.arch], make)


def _unpack(path: Path, arch: str, layers: Layers) -> list[Path]:
    """Each layer goes into an empty folder, so that no link of an earlier one can lead it outside."""
    folders = []
    try:
        with tarfile.open(path) as archive:
            for name in _layer_names(archive, _ARCHITECTURES[arch]):
                folder = layers.scratch()
                with (folder / "layer").open("w+b") as copy:
                    shutil.copyfileobj(_member(archive, name), copy)
                    copy.seek(0)
                    *kind, checksum = name.split("/")
                    if (
                        kind == ["blobs", "sha256"]
                        and hashlib.file_digest(copy, "sha256").hexdigest() != checksum
                    ):
                        raise ValueError(f"the layer {checksum[:12]} is damaged")
                _extract(folder)
                folders.append(folder)
    except (tarfile.TarError, EOFError, ValueError, LookupError, TypeError) as error:
        cause = "it is no whole tar file" if isinstance(error, tarfile.TarError | EOFError) else error
        hint = "make it with `podman save --format oci-archive`, `docker save` or `skopeo copy`"
        raise UsageError(f"{path} is not a usable OCI archive: {cause}", hint) from None
    return folders


def _member(archive: tarfile.TarFile, name: str) -> IO[bytes]:
    found = next((each for each in archive if posixpath.normpath(each.name) == name), None)
    if not (file := found and archive.extractfile(found)):
        raise ValueError(f"it has no {name}")
    return file


def _blob(described: dict[str, Any]) -> str:
    return f"blobs/{described['digest'].replace(':', '/')}"


def _layer_names(archive: tarfile.TarFile, architecture: str) -> list[str]:
    def read(name: str) -> Any:
        return json.load(_member(archive, name))

    def the_one(images: list[dict[str, Any]]) -> dict[str, Any]:
        fitting = [
            each for each in images if each.get("platform", {}).get("architecture") in (None, architecture)
        ]
        if len(fitting) != 1:
            raise ValueError(f"it holds {len(fitting)} images for {architecture}, not one")
        return fitting[0]

    if "manifest.json" in map(posixpath.normpath, archive.getnames()):
        image = the_one(read("manifest.json"))
        settings, names = image["Config"], image["Layers"]
    else:
        image = read("index.json")
        while "manifests" in image:
            image = read(_blob(the_one(image["manifests"])))
        settings, names = _blob(image["config"]), map(_blob, image["layers"])
    if (found := read(settings)["architecture"]) != architecture:
        raise ValueError(f"it is for {found}, not {architecture}")
    return list(names)


def _extract(folder: Path) -> None:
    tree = folder / "tree"
    tree.mkdir()
    tree.chmod(0o755)
    run(
        *("tar", "--extract", "--force-local", "--file", folder / "layer", "--directory", tree),
        *("--numeric-owner", "--xattrs", "--xattrs-include=security.capability"),
    )
    (folder / "layer").unlink()
    # OCI marks deletions by name, and overlayfs by a device or an attribute.
    for parent, _, names in os.walk(tree):
        for name in (name for name in names if name.startswith(WHITEOUT)):
            os.unlink(f"{parent}/{name}")
            hidden = f"{parent}/{name.removeprefix(WHITEOUT)}"
            if name == OPAQUE:
                os.setxattr(parent, "trusted.overlay.opaque", b"y")
            elif not os.path.lexists(hidden):
                os.mknod(hidden, stat.S_IFCHR, 0)
