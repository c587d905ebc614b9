"""The question to Slurm that no running job slips past."""

from __future__ import annotations

# A login may set these as squeue's defaults, which would hide other people's jobs.
_FILTERS = "SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS SQUEUE_USERS"
# RUNNING does not match a running job that also has one of the last four as a flag.
_STATES = "RUNNING,SUSPENDED,CONFIGURING,RESIZING,SIGNALING,STOPPED"
QUERY = f'unset {_FILTERS}; exec squeue --all --noheader --states={_STATES} --format="%i|%u|%N"'


def parse(output: str) -> list[list[str]]:
    """Each job's ID, user and nodes."""
    rows = (line.strip().split("|") for line in output.splitlines())
    return [row for row in rows if len(row) == 3 and row[0][:1].isdigit() and row[2]]
