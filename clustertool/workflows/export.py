"""Writes nodes' files into a folder, for people to read."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from clustertool.deploy.records import cached_records
from clustertool.deploy.rendering import one_of_each_kind, renderer_without_secrets
from clustertool.errors import UsageError
from clustertool.model.cluster import Cluster, Node
from clustertool.model.problems import BadFileError
from clustertool.node import blocks
from clustertool.render.renderer import Renderer
from clustertool.render.state import Bundle, Known

MARKER = ".clustertool-render"


def offline_renderer(cluster: Cluster, nodes: Sequence[Node]) -> Renderer:
    """Uses what the last deploy from here learnt of the nodes, and no secret."""
    return renderer_without_secrets(cluster, cached_records(cluster), nodes)


def check_site_roles(cluster: Cluster) -> None:
    """Renders them for one node of each kind, and reports the first fault of each role."""
    renderer = Renderer(cluster, Known())
    problems = []
    for node in one_of_each_kind(cluster):
        for role in renderer.site_roles_of(node):
            try:
                renderer.try_role(role, node)
            except BadFileError as error:
                problems += error.problems
    if problems:
        raise BadFileError({problem.place: problem for problem in problems}.values())


def export(cluster: Cluster, nodes: Sequence[Node], out: Path) -> int:
    """Returns the number of files. A node's folder from an earlier run is replaced."""
    renderer = offline_renderer(cluster, nodes)
    bundles = {node.name: renderer.bundle(node) for node in nodes}
    for name in bundles:
        if os.path.lexists(out / name) and not (out / MARKER).exists():
            raise UsageError(f"{out / name} exists, and `render` did not write it", "choose an empty folder")
    out.mkdir(parents=True, exist_ok=True)
    if not any(out.iterdir()):
        (out / MARKER).write_text("`clustertool render` replaces the nodes' folders here.\n")
    count = 0
    for name, bundle in bundles.items():
        if (out / name).exists():
            shutil.rmtree(out / name)
        count += _write(bundle, out / name)
    return count


def _write(bundle: Bundle, root: Path) -> int:
    root.mkdir()
    files = [(file, role.name) for role in bundle for file in role.files if file.kind != "absent"]
    for file, role in files:
        path = root / file.path[1:]
        (path if file.kind == "directory" else path.parent).mkdir(parents=True, exist_ok=True)
        if file.kind == "link":
            path.symlink_to(file.content.decode())
        elif file.kind == "block":
            others = path.read_bytes() if path.exists() else b""
            path.write_bytes(blocks.insert(others, role, file.path, file.content, file.position))
        elif file.kind == "file":
            path.write_bytes(file.content)
            path.chmod(file.mode & 0o777)
    return len(files)
