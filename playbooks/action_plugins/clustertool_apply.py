"""Applies rendered bundles. One task serves all nodes, since Ansible pays for each fork."""

from __future__ import annotations

import pickle
from typing import Any

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):  # type: ignore[misc]
    _VALID_ARGS = frozenset(("bundles", "stages"))
    _requires_connection = False
    _supports_check_mode = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        with open(self._task.args["bundles"], "rb") as file:
            rollout = pickle.load(file)
        succeeded, unfinished = rollout.run(self._task.args["stages"])
        return {"changed": True, "failed": not succeeded, "unfinished": unfinished}
