"""`launch-records`, on Slurm's controller: the timer collects with it, and `clustertool usage` asks it."""

from __future__ import annotations

import argparse
import gc
import json
import sys
from datetime import date, timedelta
from pathlib import Path

from clustertool.errors import ClustertoolError
from clustertool.usage.collecting import catch_up
from clustertool.usage.query import Query
from clustertool.usage.questions import answer

PROGRAM = "/usr/local/sbin/launch-records"
FOLDER = Path("/var/lib/clustertool-launches")


def main() -> None:
    parser = argparse.ArgumentParser(description="Collect launch records from Slurm's accounting.")
    parser.add_argument(
        "--since", type=date.fromisoformat, metavar="YYYY-MM-DD", help="collect from this day on"
    )
    parser.add_argument("--answer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    try:
        if options.answer:
            _answer(Query(**json.load(sys.stdin)))
        else:
            catch_up(FOLDER, options.since)
    except (ClustertoolError, OSError) as error:
        sys.exit(str(error))


def _answer(query: Query) -> None:
    warnings = []
    try:
        catch_up(FOLDER, second_look=timedelta())
    except ClustertoolError as error:
        if not any(FOLDER.iterdir()):
            raise
        warnings.append(f"the latest jobs may be missing: {error}")
    gc.disable()
    found = answer([FOLDER], query)
    found["warnings"] += warnings
    print(json.dumps(found))
