"""Hands Ansible's results to the clustertool process that started it."""

from __future__ import annotations

from typing import Any

from ansible.plugins.callback import CallbackBase

from clustertool.deploy import events

DOCUMENTATION = """
name: clustertool
type: stdout
short_description: Report to clustertool
description: Sends each play and result, as a line of JSON, to the clustertool process that started Ansible.
"""


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "clustertool"

    _play: dict[str, str] | None = None

    def v2_playbook_on_play_start(self, play: Any) -> None:
        started = {"play": play.get_name(), "role": play.vars.get("clustertool_role", "")}
        if started != self._play:  # Each batch starts the play again.
            self._play = started
            events.send("play", **started)

    def v2_runner_on_ok(self, result: Any) -> None:
        self._send("ok", result)

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._send("skipped", result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._send("ignored" if ignore_errors or _is_rescued(result.task) else "failed", result)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._send("unreachable", result)

    def _send(self, event: str, result: Any) -> None:
        data = {key: value for key, value in result.result.items() if key not in ("diff", "invocation")}
        task = result.task.name or result.task.action
        events.send(event, **self._play or {}, node=result.host.name, task=task, result=data)


def _is_rescued(task: Any) -> bool:
    """Whether the task stands in a block whose `rescue` takes over."""
    child, parent = task, task._parent
    while parent is not None:
        if getattr(parent, "rescue", None) and any(each._uuid == child._uuid for each in parent.block):
            return True
        child, parent = parent, parent._parent
    return False
