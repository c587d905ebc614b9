"""JSON on nodes.

Importing `json` brings in `re`, which takes longer than a whole observation. Its C half alone does not.
"""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Settings:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def dumps(value: object) -> bytes:
    escape = _json.encode_basestring_ascii
    return "".join(
        _json.make_encoder(None, str, escape, None, ":", ",", False, False, False)(value, 0)
    ).encode()


def loads(data: bytes) -> Any:
    try:
        return _json.make_scanner(_Settings)(data.decode(), 0)[0]  # type: ignore[arg-type]
    except (StopIteration, SystemError, ValueError):
        import json

        return json.loads(data)  # Says properly what is wrong.
