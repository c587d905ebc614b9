"""Runs clustertool's plan or deploy for site.yml, so that both share one lock, history and result."""

from __future__ import annotations

import json
import subprocess
import sys
from typing import Any

from ansible.plugins.action import ActionBase

_FOUND_CHANGES = 3


class ActionModule(ActionBase):  # type: ignore[misc]
    _VALID_ARGS = frozenset(("file", "nodes", "roles"))
    _requires_connection = False
    _supports_check_mode = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments = self._task.args
        command = [sys.executable, "-P", "-m", "clustertool"]
        command += ["plan"] if self._task.check_mode else ["deploy", "--yes"]
        command += ["--json", *(f"--{key}={arguments[key]}" for key in ("file", "roles") if key in arguments)]
        command += ["--", ",".join(arguments["nodes"])] if "nodes" in arguments else []
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        report = json.loads(done.stdout or "{}")
        result = {"changed": bool(report.get("changed")), "report": report}
        if report.get("changes"):
            from clustertool.cli.plan_view import plan_lines

            result["diff"] = {"prepared": "\n".join(plan_lines(report, full=False))}
        if done.returncode not in (0, _FOUND_CHANGES):
            unknown = (f"{each['nodes']}: {each['cause']}" for each in report.get("unknown", ()))
            result.update(failed=True, msg="\n".join([*done.stderr.splitlines()[-40:], *unknown]))
        return result
