"""A real upgrade, from Debian 13's Slurm to the one in Debian testing."""

import re
import subprocess

import pytest

from clustertool.images.archive import KEYRING, host_mirror
from tests.support.jobs import as_user, wait_for_end

SLURM = ["slurmd", "slurmctld", "slurmdbd", "slurm-client", "libpam-slurm-adopt"]


def download_newer_slurm(lab, scratch):
    """Into the lab's packages/, with whatever it needs that the nodes' own packages can't satisfy."""
    mirror = host_mirror("Debian", "CLUSTERTOOL_MIRROR", "http://deb.debian.org/debian")
    for folder in ("etc/apt/preferences.d", "var/lib/apt/lists", "var/cache/apt"):
        (scratch / folder).mkdir(parents=True)
    sources = (f"deb [signed-by={KEYRING}] {mirror} {suite} main\n" for suite in ("trixie", "testing"))
    (scratch / "etc/apt/sources.list").write_text("".join(sources))
    (scratch / "status").write_text(lab.ssh("sdb", "cat /var/lib/dpkg/status").stdout)
    (packages := lab.folder / "packages").mkdir()
    settings = {"Dir": scratch, "Dir::State::status": scratch / "status", "Dir::Cache::archives": packages}
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "--download-only", "--no-install-recommends", *SLURM], check=True)
    return re.search(r"_(\d\d\.\d\d)", next(packages.glob("slurmdbd_*.deb")).name)[1]


@pytest.mark.slow
def test_slurm_is_upgraded_in_order_with_a_dump_first_and_never_rolled_back(own_lab, tmp_path):
    lab = own_lab("lab")
    lab.edit(lambda file: file["slurm"].update(pbs_commands=False))  # SLURM has no newer wrappers
    lab.deploy()
    finished = as_user(lab, "user1", "sbatch --parsable --wait -o /dev/null --wrap true").stdout.strip()
    script = "until [ -e release ]; do sleep 0.2; done"
    running = as_user(lab, "user1", f"sbatch --parsable -o /dev/null --wrap '{script}'").stdout.strip()
    newer = download_newer_slurm(lab, tmp_path / "apt")

    def refused(version, *arguments):
        lab.edit(lambda file: file["slurm"].update(version=version))
        done = lab.clustertool("deploy", "--yes", *arguments, check=False)
        assert done.returncode == 1
        return done.stderr

    assert "can't be upgraded straight to 30.05" in refused("30.05")
    assert "can't be downgraded" in refused("23.11")
    assert "on sdb before any other node" in refused(newer, "@compute")
    lab.deploy()

    for node in lab.cluster.nodes:
        assert lab.ssh(node, "sinfo --version").stdout.split()[1].startswith(newer)
    lab.wait_until("login1", f'[ "$(sinfo -ho %v | cut -c1-5 | sort -u)" = {newer} ]')
    since = 'date +%s.%N -d "$(systemctl show --timestamp=us --value -p ExecMainStartTimestamp {})"'
    order = [
        lab.ssh("sdb", "stat -c %.9Y /var/backups/clustertool/slurm-24.11*/database.sql.gz"),
        *(lab.ssh(node, since.format(unit)) for node, unit in (("sdb", "slurmdbd"), ("sdb", "slurmctld"))),
        lab.ssh("nid00001", since.format("slurmd")),
        lab.ssh("login1", "stat -c %.9Z /usr/bin/sinfo"),
    ]
    times = [float(done.stdout) for done in order]
    assert times == sorted(times)
    lab.ssh("sdb", "zgrep -q 'INSERT INTO `demo_job_table`' /var/backups/clustertool/*/database.sql.gz")
    assert lab.ssh("sdb", "systemctl show --value -p TimeoutStartUSec slurmdbd").stdout == "infinity\n"
    assert as_user(lab, "user1", f"squeue -hj {running} -o %T; touch release").stdout == "RUNNING\n"
    wait_for_end(lab, running)
    lab.wait_until("login1", f"[ $(sacct -nXP -j {finished},{running} -o state | grep -cx COMPLETED) = 2 ]")
    assert as_user(lab, "user2", "srun -N2 hostname").stdout.count("nid") == 2
    assert "has since converted" in lab.clustertool("rollback", "--yes", check=False).stderr
    lab.clustertool("plan")
