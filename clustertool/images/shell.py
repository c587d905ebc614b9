"""A shell in a throwaway copy of an image."""

import os
from collections.abc import Sequence

from clustertool.errors import ClustertoolError
from clustertool.images.bootable import Manifest, require_squashfs
from clustertool.images.host import Report
from clustertool.images.layers import Step, open_layers
from clustertool.images.sandbox import Sandbox
from clustertool.images.store import Store
from clustertool.node.boot.image_store import describe

_ROOT = "root.squashfs"


def shell(manifest: Manifest, command: Sequence[str], store: Store, report: Report) -> int:
    reference = f"{manifest['name']}@{manifest['id']}"

    def unpack(sandbox: Sandbox) -> None:
        report(f"Fetching {reference} from {store.place}")
        copy = sandbox.out / _ROOT
        store.fetch(manifest, _ROOT, copy)
        if describe(str(copy)) != manifest["files"][_ROOT]:
            hint = f"delete its folder, {manifest['id']}, there, and build it again"
            raise ClustertoolError(f"{reference} is damaged in {store.place}", hint)
        sandbox.from_outside(
            "unsquashfs", "-force", "-no-progress", "-dest", sandbox.root, copy, devices=True
        )
        copy.unlink()

    require_squashfs()
    with open_layers(report) as layers:
        sandbox = layers.sandbox(layers.add((), Step([manifest["files"][_ROOT]["sha256"]], unpack)))
        if not command:
            report(f"This is a copy of {reference}, with no network. Changes are lost when you leave.")
        environment = {"TERM": os.environ.get("TERM", "dumb"), "debian_chroot": reference}
        return sandbox.interact(command or ["/bin/bash"], environment)
