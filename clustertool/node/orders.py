"""Turns what an observation found into orders for the applier."""

from __future__ import annotations

from clustertool.node import debts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from clustertool.node.wire import Difference, RoleOrder, WantedRole


def order_for(
    name: str,
    bundle: list[WantedRole],
    found: dict[str, list[Difference]],
    contents: Mapping[str, bytes],
    serial: int = 0,
) -> RoleOrder:
    """Of `contents`, which are by digest, it carries those of just the files that were found to differ."""
    differences = found[name]
    index = next((index for index, role in enumerate(bundle) if role["name"] == name), -1)
    role = bundle[index] if index >= 0 else debts.empty_role(name)
    subjects = {
        kind: [each["subject"] for each in differences if each["kind"] == kind]
        for kind in ("file", "removal", "retired")
    }
    differing = set(subjects["file"])
    return {
        "role": role,
        "contents": {
            file["key"]: contents[file["digest"]] for file in role["files"] if file["key"] in differing
        },
        "guarded": any(each.get("guard") for each in differences),
        "leaving": subjects["removal"],
        "retiring": subjects["retired"],
        "mended_later": {
            unit: later["name"]
            for later in bundle[index + 1 :]
            if role["services"] and later["name"] in found
            for file in later["files"]
            for _, unit in file["actions"]
            if unit in role["services"]
            and any(each["subject"] == file["key"] for each in found[later["name"]])
        },
        "deferred": [unit for later in bundle[index + 1 :] for unit in later["services"]],
        "serial": serial,
    }


def packages_of(differences: list[Difference]) -> list[str]:
    """As a role names them: one that has to go ends in `-`."""
    packages = (each for each in differences if each["kind"] == "package")
    return [each["subject"] + "-" * (each["summary"] == "remove") for each in packages]
