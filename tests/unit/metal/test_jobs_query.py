import os
import subprocess
from types import SimpleNamespace

from clustertool.deploy.jobs import query_jobs


def test_the_logins_squeue_defaults_hide_no_job(tmp_path):
    squeue = tmp_path / "squeue"
    squeue.write_text('#!/bin/sh\n[ -n "$SQUEUE_USERS$SQUEUE_PARTITION" ] || echo "41|alice|n2"\n')
    squeue.chmod(0o755)
    login = {"PATH": f"{tmp_path}:{os.defpath}", "SQUEUE_USERS": "root", "SQUEUE_PARTITION": "debug"}

    def run(names, command, **options):
        done = subprocess.run(["sh", "-c", command], env=login, capture_output=True, check=False)
        return [SimpleNamespace(status=done.returncode, stdout=done.stdout, stderr=done.stderr, error="")]

    jobs = query_jobs(SimpleNamespace(run=run), "sdb", str, none_if_stopped=False)
    assert [job.id for job in jobs] == ["41"]
