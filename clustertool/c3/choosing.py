"""cpushimage's part in the holder: the selection and the question. Its client does the rest."""

from __future__ import annotations

from clustertool.c3.session import Session
from clustertool.c3.targets import choose_sections, describe, targets_of
from clustertool.errors import ClustertoolError


async def cpushimage(session: Session) -> int:
    arguments = session.arguments
    if "nolilo" in arguments:
        raise ClustertoolError("--nolilo is about LILO, and LILO is not supported", "leave it out")
    if not (arguments.definitions or {"nodes", "all"} & arguments.options.keys()):
        raise ClustertoolError("say which nodes get the image", "use -w NODES, :0-3, CLUSTER: or --all")
    if len(arguments.operands) != ("unassign" not in arguments) or not all(arguments.operands):
        raise ClustertoolError("name one image, or give --unassign and none", "see `clustertool image list`")
    for key in ("rolling", "force", "timeout"):
        if key in arguments and "reboot" not in arguments:
            raise ClustertoolError(f"{arguments.spelt[key]} needs --reboot")
    targets = targets_of(session, await choose_sections(session))
    if remote := [each.cluster for each in targets if each.relays]:
        raise ClustertoolError(f"{remote[0]} is a remote cluster", "run this where its cluster.yml is")
    work = f"assign {arguments.operands[0]} to" if arguments.operands else "drop the assigned image of"
    question = f"{work} {describe(targets)}" + ", and reboot" * ("reboot" in arguments)
    if not await session.confirm(question):
        return 0
    if "dryrun" in arguments:
        session.print(f"would {question}")
    else:
        inventory = session.inventory
        names = list(dict.fromkeys(each.name for each in targets))
        session.hand_over(names, inventory.path if inventory.hosts else None, inventory.made_from)
    return 0
