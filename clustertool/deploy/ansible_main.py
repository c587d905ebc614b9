"""ansible-playbook, as a child that loads early, waits for its plays and does not outlive clustertool."""

import ctypes
import gc
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def main() -> None:
    _die_with_parent()
    os.register_at_fork(after_in_child=_die_with_parent)  # A worker would go on without the lock.
    gc.disable()  # Importing makes many objects and no garbage.
    import ansible.plugins.strategy.linear  # noqa: F401
    from ansible.cli.playbook import main as run_playbook

    import clustertool.deploy.rollout  # noqa: F401

    gc.freeze()
    gc.enable()
    if not sys.stdin.read():
        return
    try:
        run_playbook(["ansible-playbook", *sys.argv[1:]])
    except SystemExit as end:
        # Its temporary files lie in our folder, and tearing down the interpreter takes 0.1 s.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(end.code if isinstance(end.code, int) else 1)


if __name__ == "__main__":
    main()
