"""Usage: boot early LINK | finish | install | admit"""

from __future__ import annotations

from clustertool.node.failure import Failure
from clustertool.node.netboot.situation import BY_DEPLOY, READY, Situation, write_public


def main(step: str, *arguments: str) -> int:
    """Each step loads only its own modules: the time is part of every boot."""
    situation = Situation()
    try:
        if step == "early":
            from clustertool.node.netboot import early

            early.run(situation, *arguments)
        elif step == "install":
            from clustertool.node.netboot import installing

            installing.run(situation)
        elif step == "finish":
            from clustertool.node.netboot import finish

            finish.run(situation)
        else:
            write_public(READY, BY_DEPLOY)
            situation.client.report("ready", BY_DEPLOY)
    except (Failure, OSError) as error:
        situation.complain(Failure.describe(error))
        return 1
    except Exception as error:
        situation.complain(f"the boot program failed: {type(error).__name__}: {error}")
        raise
    return 0
