"""The broker's program: `serve SETTINGS`, `list SETTINGS` or `delete SETTINGS NAME...`."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from clustertool.errors import ClustertoolError
from clustertool.logins.backend import open_backend
from clustertool.logins.settings import read_settings


def main() -> None:
    verb, file, *names = sys.argv[1:]
    try:
        if verb == "serve":
            from clustertool.logins.broker import Broker

            Broker(Path(file)).run()
        backend = open_backend(read_settings(Path(file)))
        instances = backend.instances()
        if verb == "delete":
            instances = [each for each in instances if each.name in names]
            for instance in instances:
                backend.delete(instance)
        print(json.dumps([each._asdict() for each in instances]))
    except (ClustertoolError, OSError) as error:
        sys.exit(str(error))
