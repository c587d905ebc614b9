"""ansible-playbook, as a child that does not outlive clustertool."""

import ctypes
import gc
import signal
import sys

_PR_SET_PDEATHSIG = 1


def main() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # Importing Ansible makes many objects and no garbage.
    gc.disable()
    from ansible.cli.playbook import main as run_playbook

    gc.freeze()
    gc.enable()
    run_playbook(["ansible-playbook", *sys.argv[1:]])


if __name__ == "__main__":
    main()
