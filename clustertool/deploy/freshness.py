"""Stops a clone that is behind the last deploy from undoing it."""

from __future__ import annotations

import shutil
import subprocess

from clustertool.deploy.history import Deploy
from clustertool.deploy.records import write_state
from clustertool.errors import ClustertoolError
from clustertool.model.cluster import Cluster

_SEEN = "last-deploy"


def _git(cluster: Cluster, *arguments: str) -> str | None:
    if not shutil.which("git"):
        return None
    done = subprocess.run(["git", *arguments], cwd=cluster.home, capture_output=True, text=True, check=False)
    return None if done.returncode else done.stdout.strip()


def current_commit(cluster: Cluster) -> str:
    return _git(cluster, "rev-parse", "--verify", "HEAD") or ""


def _stamp(deploy: Deploy) -> bytes:
    return f"{deploy.number} {deploy.time} {deploy.inputs}\n".encode()


def mark_seen(cluster: Cluster, deploy: Deploy) -> None:
    write_state(cluster, _SEEN, _stamp(deploy))


def is_edited(cluster: Cluster, inputs: str) -> bool:
    """Whether the inputs differ from those last deployed from here."""
    seen = cluster.state_dir / _SEEN
    return not (seen.exists() and seen.read_text().split()[-1:] == [inputs])


def behind(cluster: Cluster, blobs: dict[str, str], last: Deploy | None) -> ClustertoolError | None:
    """A clone is up to date if it made the last deploy, has its inputs, or has built on them in Git."""
    seen = cluster.state_dir / _SEEN
    if last is None or (seen.exists() and seen.read_bytes() == _stamp(last)):
        return None
    differing = [name for name, blob in last.blobs.items() if blobs.get(name) != blob]
    if differing and _is_ancestor(cluster, last.commit):
        differing = [name for name in differing if not _was_committed(cluster, last, name)]
    if not differing:
        return None
    return ClustertoolError(
        f"this clone is behind deploy {last.number}, made by {last.who} at {last.time}: "
        f"it has never had that version of {', '.join(differing[:5])}",
        "pull their changes (they may have yet to push), or undo them on purpose with --overwrite",
    )


def _is_ancestor(cluster: Cluster, commit: str) -> bool:
    return commit.isalnum() and _git(cluster, "merge-base", "--is-ancestor", commit, "HEAD") is not None


def _was_committed(cluster: Cluster, last: Deploy, name: str) -> bool:
    blob = last.blobs[name]
    if _git(cluster, "rev-parse", "--verify", f"{last.commit}:./{name}") == blob:
        return True
    return bool(_git(cluster, "log", "-1", "--format=%H", f"--find-object={blob}", f"{last.commit}..HEAD"))
