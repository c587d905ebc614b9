"""A race that no lab can be made to lose."""

import json
import os
import runpy

from clustertool.resources import ROLES

# It answers as Slurm 24.11 does. The cluster appears after the fourth query.
SACCTMGR = """#!/bin/sh
cd "${0%/*}"
case $4:$5 in
show:association) if [ "$(cat queries | wc -l)" -ge 4 ]; then echo '|root||1|'; touch registered; fi ;;
add:*) [ -e registered ] || { echo "error: Cluster 'demo' has not been added yet" >&2; exit 1; } ;;
esac
echo "$4 $5" >>queries
"""


def test_accounts_wait_for_a_new_cluster_to_register(tmp_path, monkeypatch):
    (tmp_path / "queries").touch()
    (tmp_path / "sacctmgr").write_text(SACCTMGR)
    (tmp_path / "sacctmgr").chmod(0o755)
    physics = {"description": None, "share": None, "parent": "root"}
    wanted = {"cluster": {"name": "demo"}, "accounts": {"physics": physics}, "users": {}}
    (tmp_path / "wanted").write_text(json.dumps(wanted))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr("time.sleep", lambda _: None)
    main = runpy.run_path(str(ROLES / "slurm_accounts/files/slurm_accounts.py"))["main"]
    main.__globals__["LEDGER"] = str(tmp_path / "ledger")
    assert main("apply", str(tmp_path / "wanted")) == 0
    assert (tmp_path / "queries").read_text().endswith("add account\n")
