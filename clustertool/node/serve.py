"""The entry point of a call from the controller.

Requests are marshalled, which is quick to load. Replies are JSON, which the controller can read safely
even from a node that it does not trust.
"""

from __future__ import annotations

import marshal
import sys

from clustertool.node import codec
from clustertool.node.failure import Failure


def serve(shared: bytes, request: bytes) -> bytes:
    module, function, arguments = marshal.loads(shared)
    __import__(module)
    try:
        reply = {"value": getattr(sys.modules[module], function)(**arguments, **marshal.loads(request))}
    except (Failure, OSError) as error:
        reply = {"error": Failure.describe(error)}
    return codec.dumps(reply)
