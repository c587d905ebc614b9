"""What each node is to be when it boots, kept on the boot node for root alone.

An identity is a tree of objects: the node, its roles, runs of their files, each file, its content. Each key
depends on all that is below it, so whatever nodes share is kept, and sent here, once.
"""

from __future__ import annotations

import os
import sqlite3
import time
from contextlib import closing, contextmanager

from clustertool.node import codec
from clustertool.node.failure import Failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

HOME = "/var/lib/clustertool/boot"
FORMAT = 1
KEY_LENGTH = 32
_BUSY_SECONDS = 60
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS objects (key TEXT PRIMARY KEY, children TEXT, data BLOB);
CREATE TABLE IF NOT EXISTS nodes (name TEXT PRIMARY KEY, key TEXT, serial INTEGER);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


@contextmanager
def _opened(home: str, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction. A store that does not exist reads as an empty one."""
    path = f"{home}/identities.db"
    if create:
        os.makedirs(home, 0o700, exist_ok=True)
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    is_there = create or (os.path.exists(path) and os.path.getsize(path) > 0)
    try:
        with closing(sqlite3.connect(path if is_there else ":memory:", _BUSY_SECONDS)) as store:
            (version,) = store.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise Failure(f"{path} was written by a later clustertool")
            if not version:
                store.executescript(_TABLES)
            store.execute("PRAGMA secure_delete = ON")  # A replaced secret leaves no copy.
            with store:
                store.execute("BEGIN IMMEDIATE" if create else "BEGIN")
                yield store
    except sqlite3.OperationalError as error:
        raise Failure(f"{path}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise Failure(f"{path}: {error}; move it away, and deploy again") from None


def _split(children: str) -> list[str]:
    return [children[start : start + KEY_LENGTH] for start in range(0, len(children), KEY_LENGTH)]


def keys(home: str = HOME) -> dict[str, str]:
    with _opened(home) as store:
        return dict(store.execute("SELECT name, key FROM nodes"))


def serial(home: str = HOME) -> int:
    """No identity so far has a higher one, and every later one will."""
    with _opened(home) as store:
        return _serial(store)


def _serial(store: sqlite3.Connection) -> int:
    return int(store.execute("SELECT max(serial) FROM nodes").fetchone()[0] or 1)


def missing(wanted: list[str], home: str = HOME) -> list[str]:
    with _opened(home) as store:
        query = "SELECT 1 FROM objects WHERE key = ?"
        return [key for key in wanted if not store.execute(query, (key,)).fetchone()]


def publish(
    objects: list[tuple[str, str, bytes]], nodes: dict[str, str], gone: list[str], home: str = HOME
) -> None:
    """All or nothing. An object is its key, its children's keys run together, and its data."""
    with _opened(home, create=True) as store:
        # With the time in it, a store that is made anew goes on from where the lost one was.
        number = max(_serial(store) + 1, int(time.time()))
        store.executemany("INSERT OR IGNORE INTO objects VALUES (?, ?, ?)", objects)
        store.executemany("DELETE FROM nodes WHERE name = ?", [(name,) for name in gone])
        store.executemany("REPLACE INTO nodes VALUES (?, ?, ?)", [(*each, number) for each in nodes.items()])
        unused = dict(store.execute("SELECT key, children FROM objects"))
        used: set[str] = set()
        level = {key for (key,) in store.execute("SELECT key FROM nodes")}
        while level:
            if not level <= unused.keys():
                raise Failure("the identities changed while they were being published; deploy again")
            used |= level
            level = {child for key in level for child in _split(unused.pop(key))} - used
        store.executemany("DELETE FROM objects WHERE key = ?", [(key,) for key in unused])


def answer(name: str, home: str = HOME) -> bytes | None:
    """A line of JSON, then the files' contents in the order of its `sizes`."""
    with _opened(home) as store:
        row = store.execute("SELECT key, serial FROM nodes WHERE name = ?", (name,)).fetchone()
        if row is None:
            return None
        role_keys, about = _object(store, row[0])
        roles, contents = [], {}
        for key in role_keys:
            runs, role = _object(store, key)
            files = []
            for run in runs:
                texts, run_contents = _run(store, run)
                files.append(texts)
                contents.update(run_contents)
            roles.append(role.replace(b'"files": []', b'"files": [%s]' % b",".join(files), 1))
    sizes = codec.dumps({digest: len(content) for digest, content in contents.items()})
    header = b'%s,"format":%d,"serial":%d,"sizes":%s,"roles":[%s]}\n'
    return b"".join([header % (about[:-1], FORMAT, row[1], sizes, b",".join(roles)), *contents.values()])


def texts(names: list[str], role: str, path: str, home: str = HOME) -> dict[str, str]:
    """One of a role's files, for each of these nodes that has it."""
    found = {}
    with _opened(home) as store:
        roots = dict(store.execute("SELECT name, key FROM nodes"))
        for name in roots.keys() & names:
            roles = (_object(store, key) for key in _object(store, roots[name])[0])
            runs = (run for runs, data in roles if codec.loads(data)["name"] == role for run in runs)
            for content, data in (_object(store, key) for run in runs for key in _object(store, run)[0]):
                if codec.loads(data)["path"] == path:
                    found[name] = _object(store, content[0])[1].decode()
    return found


def _object(store: sqlite3.Connection, key: str) -> tuple[list[str], bytes]:
    children, data = store.execute("SELECT children, data FROM objects WHERE key = ?", (key,)).fetchone()
    return _split(children), data


def _run(store: sqlite3.Connection, key: str) -> tuple[bytes, dict[str, bytes]]:
    """Its files as JSON, and their contents by digest."""
    files = _object(store, key)[0]
    query = (
        "SELECT file.key, file.data, content.key, content.data FROM objects file"
        " JOIN objects content ON content.key = file.children"
        f" WHERE file.key IN ({','.join('?' * len(files))})"
    )
    rows = {row[0]: row[1:] for row in store.execute(query, files)}
    return b",".join(rows[file][0] for file in files), dict(row[1:] for row in rows.values())
