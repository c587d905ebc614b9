"""How this node was booted, and how it reaches the boot node."""

from __future__ import annotations

import sys
import time

from clustertool.node import codec, entries
from clustertool.node.netboot.client import Client, Refusal
from clustertool.node.netboot.identity import Identity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Answer = TypeVar("Answer")

SETTINGS = "/etc/clustertool/boot.json"
INSTALLED = "/var/lib/clustertool/installed.json"
RUNNING_IMAGE = "/run/clustertool/image"
# slurmd starts only where this exists.
READY = "/run/clustertool/ready"
BY_DEPLOY = "completed by a deploy"
_LONGEST_PAUSE = 10


def say(text: str) -> None:
    print(f"clustertool: {text}", file=sys.stderr, flush=True)


def read_json(path: str) -> dict[str, Any]:
    entry = entries.read(path)
    return dict(codec.loads(entry.content)) if entry else {}


def write_public(path: str, text: str) -> None:
    entries.replace({path: entries.Entry("file", text.encode(), 0o644, 0, 0)})


class Situation:
    def __init__(self) -> None:
        with open("/proc/cmdline", "rb") as file:
            words = (word.partition("=") for word in file.read().decode(errors="replace").split())
        given = {
            key.removeprefix("clustertool."): value
            for key, _, value in words
            if key.startswith("clustertool.")
        }
        if "mode" not in given:
            given = {**read_json(SETTINGS), "mode": "disk", "image": read_json(INSTALLED).get("image", "")}
        self.mode = given["mode"]
        self.image = given["image"]
        self.client = Client(given["server"], given["address"].partition("/")[0], self.image or None)
        self._complaint = ""

    def fetch_identity(self) -> Identity:
        return Identity(self.client.ask("identity")[1])

    def insist(self, action: Callable[[], Answer]) -> Answer:
        """Until the boot node is back, however long that takes."""
        pause = 0
        while True:
            try:
                return action()
            except Refusal as refusal:
                self.complain(f"the boot node says: {refusal}; still trying")
            except OSError as error:
                say(f"waiting for the boot node, {self.client.server}: {error.strerror or error}")
            pause = min(pause + 1, _LONGEST_PAUSE)
            time.sleep(pause)

    def complain(self, cause: str) -> None:
        say(cause)
        if cause != self._complaint and self.client.report("failed", cause):
            self._complaint = cause
