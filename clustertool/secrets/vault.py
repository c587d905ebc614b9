"""The cluster's secrets, in an Ansible Vault file."""

from __future__ import annotations

import base64
import fcntl
import json
import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clustertool.errors import ClustertoolError
from clustertool.model.cluster import Cluster
from clustertool.node.entries import write_private

FILE_NAME = "secrets.vault"
FORMAT = 1


class Vault:
    def __init__(self, cluster: Cluster) -> None:
        if cluster.target == "lab":
            self.path = cluster.state_dir / FILE_NAME
            self.key_path = cluster.state_dir / "vault.key"
        else:
            self.path = cluster.home / FILE_NAME
            config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
            chosen = os.environ.get("CLUSTERTOOL_VAULT_KEY")
            self.key_path = Path(chosen or config / "clustertool" / f"{cluster.name}.key").absolute()

    def read(self) -> dict[str, bytes]:
        if not self.path.exists():
            return {}
        if not self.key_path.exists():
            hint = "copy it from another admin, or set CLUSTERTOOL_VAULT_KEY to where it lies"
            raise ClustertoolError(f"the key to {self.path} is missing: there is no {self.key_path}", hint)
        from ansible.errors import AnsibleError

        try:
            data = json.loads(self._cipher().decrypt(self.path.read_bytes()))
        except (AnsibleError, ValueError):
            hint = "is it this cluster's key, and is the vault free of merge conflicts?"
            raise ClustertoolError(f"{self.key_path} does not open {self.path}", hint) from None
        if data["format"] > FORMAT:
            raise ClustertoolError(f"{self.path} was written by a later clustertool", "upgrade clustertool")
        return {name: base64.b64decode(value) for name, value in data["secrets"].items()}

    def update(self, changes: Mapping[str, bytes | None]) -> str:
        """None removes a secret. Returns what the admin has to know, if anything."""
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            values = {**self.read(), **changes}
            is_new = not self.key_path.exists()
            if is_new:
                self.key_path.parent.mkdir(0o700, parents=True, exist_ok=True)
                write_private(str(self.key_path), secrets.token_urlsafe(32).encode() + b"\n")
            encoded = {name: base64.b64encode(value).decode() for name, value in values.items() if value}
            text = json.dumps({"format": FORMAT, "secrets": encoded}, indent=1, sort_keys=True)
            write_private(str(self.path), self._cipher().encrypt(text.encode()))
        finally:
            os.close(folder)
        if self.key_path.parent == self.path.parent:
            return ""
        notice = f"Commit {self.path}, which has changed."
        return f"{notice} Its new key is {self.key_path}: back that up, outside Git." if is_new else notice

    def _cipher(self) -> Any:
        from ansible.parsing.vault import VaultLib, VaultSecret

        key = self.key_path.read_bytes().strip()
        if not key:
            raise ClustertoolError(f"the vault key {self.key_path} is empty")
        return VaultLib([("default", VaultSecret(key))])
