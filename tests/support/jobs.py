"""Slurm jobs in a lab, as a user on the login node runs them."""

import re
import select
import shlex
import subprocess
import time
from contextlib import contextmanager

# No prompt can be answered and no key can be learnt, so a login that works needed neither.
STRICT_SSH = "ssh -o BatchMode=yes -o StrictHostKeyChecking=yes -o UserKnownHostsFile=/dev/null"


def login_node(lab):
    return lab.cluster.groups["eslogin"][0].name


def as_user(lab, user, command, **options):
    return lab.ssh(login_node(lab), command, user, **options)


def hop(lab, user, node, command="true", flags=""):
    """`ssh NODE COMMAND`, typed on the login node."""
    return as_user(lab, user, f"{STRICT_SSH} {flags} {node} {shlex.quote(command)}", check=False)


def start_job(lab, user, node):
    """Returns once the prolog has run."""
    granted = as_user(lab, user, f"salloc --no-shell -w {node} -J held 2>&1").stdout
    job = granted.split("Granted job allocation ")[1].split()[0]
    as_user(lab, user, f"srun --jobid {job} true")
    return job


def wait_for_end(lab, job):
    lab.wait_until(login_node(lab), f'jobs=$(squeue -ho %i) && ! echo "$jobs" | grep -qx {job}')


def end_job(lab, job):
    as_user(lab, "root", f"scancel --quiet {job}")
    wait_for_end(lab, job)


@contextmanager
def running_job(lab, user, node):
    job = start_job(lab, user, node)
    try:
        yield job
    finally:
        end_job(lab, job)


def queue(lab, fields="%i"):
    return as_user(lab, "root", f"squeue -aho {shlex.quote(fields)}").stdout.splitlines()


def wait_for_empty_queue(lab, timeout=30):
    lab.wait_until(login_node(lab), 'jobs=$(squeue -ah) && [ -z "$jobs" ]', timeout=timeout)


def clear_queue(lab):
    as_user(lab, "root", "squeue -aho %i | xargs -r scancel")
    wait_for_empty_queue(lab)


def sbatch(lab, user, flags="", script="sleep 600", **options):
    return as_user(
        lab, user, f"sbatch --parsable -o /dev/null {flags} --wrap {shlex.quote(script)}", **options
    )


def submit(lab, user, flags="", script="sleep 600"):
    return sbatch(lab, user, flags, script).stdout.strip()


def job_field(lab, job, field):
    return as_user(lab, "root", f"squeue -hj {job} -o %{field}").stdout.strip()


class Terminal:
    """A command on the login node with a terminal, as `ssh -t` gives it."""

    def __init__(self, lab, user, command):
        command = lab.ssh_command(login_node(lab), command, user, ["-tt"])
        self._ssh = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._unread = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()

    def type(self, keys):
        self._ssh.stdin.write(keys.encode())

    def expect(self, pattern, timeout=60):
        deadline = time.monotonic() + timeout
        while not (match := re.search(pattern, self._unread)):
            is_ready = select.select([self._ssh.stdout], [], [], max(0, deadline - time.monotonic()))[0]
            chunk = is_ready and self._ssh.stdout.read(1 << 16)
            assert chunk, f"no {pattern!r} in {self._unread!r}"
            self._unread += chunk.decode(errors="replace")
        self._unread = self._unread[match.end() :]
        return match

    def wait(self):
        self._ssh.communicate(timeout=60)
        return self._ssh.returncode

    def hang_up(self):
        self._ssh.kill()
        self._ssh.wait()
