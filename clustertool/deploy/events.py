"""How plugins inside Ansible tell clustertool what happens."""

from __future__ import annotations

import json
import os
from typing import Any

EVENTS_VARIABLE = "CLUSTERTOOL_EVENTS_FD"


def send(event: str, **details: Any) -> None:
    with open(int(os.environ[EVENTS_VARIABLE]), "w", closefd=False) as pipe:
        pipe.write(json.dumps({"event": event, **details}, default=str) + "\n")


def cause_of(result: dict[str, Any]) -> str:
    """Why a task failed, from its result."""
    failed_items = [
        item for item in result.get("results", ()) if isinstance(item, dict) and item.get("failed")
    ]
    source = failed_items[0] if failed_items else result
    parts = (source.get(key) for key in ("censored", "msg", "stderr", "module_stderr"))
    return "\n".join(dict.fromkeys(str(part).strip() for part in parts if part)) or "the task failed"
