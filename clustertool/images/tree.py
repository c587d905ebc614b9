"""Builds a blueprint's root tree, layer by layer."""

import io
import json
import tarfile
from collections.abc import Mapping
from pathlib import Path

from clustertool.deploy.packing import offline_call
from clustertool.errors import ClustertoolError, UsageError
from clustertool.images.apt import Apt
from clustertool.images.blueprint import Blueprint
from clustertool.images.checksums import mode_of, paths_below
from clustertool.images.dnf import Dnf
from clustertool.images.host import Report
from clustertool.images.installer import Versions
from clustertool.images.layers import Layers, Stack, Step, open_layers
from clustertool.images.packages import PackageLayers
from clustertool.images.sandbox import BUILD, TOOLS, Sandbox

_INSTALLERS = {"debian": Apt, "el": Dnf}


def build_tree(
    blueprint: Blueprint,
    destination: Path,
    report: Report,
    *,
    kept: Versions | None = None,
    refresh: bool = False,
) -> Versions:
    """Writes the tree as a tar file, and returns its packages. Those `kept` stay at their versions."""
    with open_layers(report) as layers:
        tree = Tree(blueprint, layers, report)
        stack = tree.packages(kept or {}, same_request=False, refresh=refresh)
        sandbox = tree.finish(tree.with_recipes(stack))
        options = ("--numeric-owner", "--xattrs", "--xattrs-include=security.capability", "--force-local")
        sandbox.from_outside(
            "tar", "--create", *options, "--file", destination.absolute(), "-C", sandbox.root, "."
        )
        return versions_in(stack)


def versions_in(stack: Stack) -> Versions:
    return dict(stack[-1].notes["packages"])


class Tree:
    def __init__(self, blueprint: Blueprint, layers: Layers, report: Report) -> None:
        self._blueprint = blueprint
        self._layers = layers
        self._report = report
        self._installer = _INSTALLERS[blueprint.recipe.family](blueprint, layers, report)

    def packages(self, kept: Versions, *, same_request: bool, refresh: bool) -> Stack:
        packages = PackageLayers(self._blueprint, self._installer, self._layers, self._report)
        return packages.build(kept, same_request=same_request, refresh=refresh)

    def with_recipes(self, stack: Stack) -> Stack:
        checksums = self._blueprint.checksums
        for folder in self._blueprint.folders:

            def make(sandbox: Sandbox, folder: Path = folder) -> None:
                self._report(f"Adding {folder}")
                self.add_folder(sandbox, folder)

            stack = self._layers.add(
                stack, Step([checksums.of_folder(TOOLS), checksums.of_folder(folder)], make)
            )
        return stack

    def add_folder(self, sandbox: Sandbox, folder: Path) -> None:
        request, script = self._layers.scratch(), folder / "setup.sh"
        _pack(folder / "files", request / "files.tar")
        if script.exists():
            try:
                text = script.read_text("utf-8-sig")
            except UnicodeDecodeError:
                raise UsageError(f"{script} is not UTF-8 text", "save it as UTF-8") from None
            (request / script.name).write_text(
                text if text.startswith("#!") else f"#!/bin/sh -e\n{text}", "utf-8"
            )
            (request / script.name).chmod(0o755)
        what = str(script) if script.exists() else f"Adding {folder / 'files'}"
        sandbox.tool(what, "add-folder.sh", shared={"request": request, "recipe": folder.absolute()})

    def finish(self, stack: Stack) -> Sandbox:
        """What changes most, and is never cached."""
        blueprint, sandbox = self._blueprint, self._layers.sandbox(stack)
        self._write(sandbox, self._installer.own_files())
        scrub(sandbox)
        if blueprint.bootable:
            sandbox.tool("Disabling units", "disable-units.sh", *blueprint.idle_units)
        self._apply_roles(sandbox)
        if found := sandbox.tool("Looking for secrets", "find-secrets.sh").strip():
            raise ClustertoolError(
                "\n  ".join(
                    [
                        "anyone who can reach the boot node can read an image, and in this one:",
                        *found.splitlines(),
                    ]
                ),
                "delete that in the recipe's setup.sh, and give it to nodes as a role's secret",
            )
        return sandbox

    def _write(self, sandbox: Sandbox, files: Mapping[str, bytes]) -> None:
        for path, content in files.items():
            (sandbox.out / "file").write_bytes(content)
            script = f'[ -s "$1" ] || cat {BUILD}/out/file >"$1"'
            sandbox.run(f"Writing {path}", "sh", "-c", script, "sh", path)

    def _apply_roles(self, sandbox: Sandbox) -> None:
        command, request = offline_call(self._blueprint.roles)
        (sandbox.out / "roles").write_bytes(request)
        answer = sandbox.run(
            "Applying the roles", "sh", "-c", f'exec "$@" <{BUILD}/out/roles', "sh", *command
        )
        for role, cause in json.loads(answer).items():
            if role == "netboot":
                raise ClustertoolError(f"the image would not boot, since its role {role} failed: {cause}")
            self._report(f"The role {role} is left for the running node: {cause}")
        if names := ", ".join(self._blueprint.left_out):
            self._report(f"Ordinary Ansible roles are in no image, and only `deploy` applies them: {names}")


def scrub(sandbox: Sandbox) -> None:
    sandbox.tool("Removing keys and machine IDs", "scrub.sh")


def _pack(folder: Path, destination: Path) -> None:
    with tarfile.open(destination, "w") as archive:
        for path in paths_below(folder):
            member = archive.gettarinfo(path, str(path.relative_to(folder)))
            member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
            member.mode = 0o777 if path.is_symlink() else mode_of(path)
            with path.open("rb") if member.isfile() else io.BytesIO() as content:
                archive.addfile(member, content if member.isfile() else None)
