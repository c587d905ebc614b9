#!/usr/bin/python3 -IS
"""Usage: ibrun [-np N | -n N -o OFFSET] PROGRAM [ARGUMENT]...

Runs an MPI program on the tasks of this job: on all of them, unless told otherwise.

  -np N            on the first N (or set MY_NSLOTS)
  -n N -o OFFSET   on N tasks, after skipping OFFSET; parts that don't overlap run side by side

IBRUN_TASKS_PER_NODE limits the tasks on each node, MY_MPIRUN_OPTIONS adds options for srun, and
TACC_IBRUN_DEBUG=1 shows its command.

Example: ibrun -n 4 -o 0 ./ocean & ibrun -n 4 -o 4 ./air & wait
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping
from typing import NamedTuple

DEFAULT_MPI = "/etc/clustertool/ibrun-mpi"
# Under the wrong type every process is rank 0 of a world of one, and nothing fails.
MPI_OF_MODULE = {"openmpi": "pmix", "mpich": "pmi2", "mvapich": "pmi2", "impi": "pmi2"}
MPI_OF_LIBRARY = {"libopen-pal.so": "pmix", "libpmix.so": "pmix"}
# srun would hold a part to the layout of the whole job.
LAYOUT = re.compile(r"SLURM_(NTASKS.*|NPROCS|NNODES|JOB_NUM_NODES|DISTRIBUTION|HOSTFILE)")


class UsageError(Exception):
    pass


class Request(NamedTuple):
    tasks: int | None
    offset: int | None
    program: list[str]


def number(name: str, text: str, least: int) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) < least:
        raise UsageError(f"{name} needs a whole number of {least} or more, not {text!r}")
    return int(text)


def parse(words: list[str], environment: Mapping[str, str]) -> Request:
    given = {}
    while words and words[0].startswith("-"):
        flag, *words = words
        if flag == "--":
            break
        if flag not in ("-np", "-n", "-o"):
            raise UsageError(f"there is no option {flag}; see ibrun -help")
        given[flag] = number(flag, words.pop(0) if words else "", least=int(flag != "-o"))
    if ("-n" in given) != ("-o" in given) or {"-n", "-np"} <= set(given):
        raise UsageError("give either -np N, or both -n N and -o OFFSET")
    # Slurm gives each part cores of its own, which is all that this word asks for.
    if words[:1] == ["task_affinity"]:
        words = words[1:]
    if not words:
        raise UsageError("name a program to run; see ibrun -help")
    count = given.get("-n") or given.get("-np")
    if not count and environment.get("MY_NSLOTS"):
        count = number("MY_NSLOTS", environment["MY_NSLOTS"], least=1)
    return Request(count, given.get("-o"), words)


def tasks_on_each_node(layout: str) -> list[int]:
    """Slurm writes 4, 4, 4 and 2 as 4(x3),2."""
    counts = []
    for item in layout.split(","):
        if not (match := re.fullmatch(r"([0-9]{1,6})(?:\(x([0-9]{1,6})\))?", item)):
            raise UsageError(f"SLURM_TASKS_PER_NODE is not as Slurm writes it: {layout!r}")
        counts += [int(match[1])] * int(match[2] or 1)
    return counts


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False).stdout


def mpi_type(program: str, environment: Mapping[str, str]) -> str:
    """Inside a step that srun started with no MPI, SLURM_MPI_TYPE is srun's own `none`."""
    if environment.get("SLURM_MPI_TYPE", "none") not in ("", "none"):
        return environment["SLURM_MPI_TYPE"]
    module = environment.get("TACC_MPI_GETMODE") or environment.get("LMOD_FAMILY_MPI", "")
    for name, kind in MPI_OF_MODULE.items():
        if name in module:
            return kind
    libraries = output_of("ldd", shutil.which(program) or program)
    with open(DEFAULT_MPI, encoding="ascii") as file:
        return next((kind for name, kind in MPI_OF_LIBRARY.items() if name in libraries), file.read().strip())


def placement(hosts: list[str], environment: Mapping[str, str]) -> list[str]:
    """Options that put one task on each of `hosts`, and leave the rest of the job to other parts."""
    listing = os.memfd_create("hosts", 0)
    with open(listing, "w", encoding="ascii", closefd=False) as file:
        file.writelines(f"{host}\n" for host in hosts)
    # A step takes all of the memory and GPUs that the job has for a node, so that the next would wait.
    shares_gpus = environment.get("SLURM_GPUS_ON_NODE") and not environment.get("SLURM_GPUS_PER_TASK")
    sharing = ["--overlap", "--cpu-bind=none"] if shares_gpus else ["--exact"]
    return ["--distribution=arbitrary", f"--nodelist=/proc/self/fd/{listing}", "--mem=0", *sharing]


def main(words: list[str], environment: dict[str, str]) -> None:
    request = parse(words, environment)
    if not all(map(environment.get, ("SLURM_JOB_ID", "SLURM_JOB_NODELIST", "SLURM_TASKS_PER_NODE"))):
        raise UsageError("this shell has no job's tasks; use ibrun in an sbatch script or under idev")
    allocated = counts = tasks_on_each_node(environment["SLURM_TASKS_PER_NODE"])
    if limit := environment.get("IBRUN_TASKS_PER_NODE"):
        counts = [min(each, number("IBRUN_TASKS_PER_NODE", limit, least=1)) for each in counts]
    offset, count = request.offset or 0, request.tasks or sum(counts)
    if offset + count > sum(counts):
        raise UsageError(f"that needs {offset + count} tasks, and this job has {sum(counts)}")

    options = [f"--mpi={mpi_type(request.program[0], environment)}", f"--ntasks={count}"]
    # Slurm 22.05 to 23.02 don't hand this down from the job.
    if cpus := environment.get("SLURM_CPUS_PER_TASK"):
        options.append(f"--cpus-per-task={cpus}")
    if count < sum(allocated):
        nodes = output_of("scontrol", "show", "hostnames", environment["SLURM_JOB_NODELIST"]).split()
        if len(nodes) != len(counts):
            raise UsageError("SLURM_JOB_NODELIST and SLURM_TASKS_PER_NODE don't describe the same nodes")
        slots = [node for node, tasks in zip(nodes, counts) for _ in range(tasks)]
        options += placement(slots[offset : offset + count], environment)
        environment = {name: value for name, value in environment.items() if not LAYOUT.fullmatch(name)}
    # Otherwise a rank that fails leaves the others waiting for it until the time limit.
    options += [
        "--kill-on-bad-exit=1",
        "--export=ALL",
        *shlex.split(environment.get("MY_MPIRUN_OPTIONS", "")),
    ]
    command = ["srun", *options, *request.program]

    print(f"TACC:  Starting up job {environment['SLURM_JOB_ID']}")
    if environment.get("TACC_IBRUN_DEBUG", "0") not in ("", "0"):
        print(f"TACC:  {shlex.join(command)!a}")
    print("TACC:  Starting parallel tasks...", flush=True)
    # srun takes this process's place, and so its signals and exit status.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvpe("srun", command, environment)


if __name__ == "__main__":
    if sys.argv[1:2] in (["-h"], ["-help"], ["--help"]):
        print(__doc__, end="")
        sys.exit(0)
    # Python adds LC_CTYPE to its own copy.
    with open("/proc/self/environ", "rb") as original:
        entries = filter(None, os.fsdecode(original.read()).split("\0"))
    try:
        main(sys.argv[1:], dict(each.partition("=")[::2] for each in entries))
    except (UsageError, OSError, ValueError) as error:
        sys.exit(f"ibrun: {error}")
