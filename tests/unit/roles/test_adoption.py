"""Reading the settings of a Slurm that someone else configured."""

import subprocess

import pytest

from clustertool.render.views.slurm import read_setting


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ClusterName", "old"),
        ("StateSaveLocation", "/srv/state"),
        ("SlurmdPort", "7002"),
        ("SlurmctldPort", "7001"),
        ("StoragePass", "it's#a=b\\"),
        ("SlurmdSpoolDir", "/srv/spool"),
        ("SlurmUser", ""),
    ],
)
def test_a_setting_is_found_however_it_is_written(tmp_path, name, value):
    (tmp_path / "slurm.conf").write_text(
        "  clustername = old # a remark\n#SlurmUser=nobody\nSlurmdPort=1\ninclude %c.conf\n"
        "SlurmctldPort=7001 SlurmdPort=7002\r\nStoragePass=it's\\#a=b\\\\#remark\n"
    )
    (tmp_path / "old.conf").write_text(f'Include {tmp_path}/deep.conf\nSlurmdSpoolDir="/srv/spool"\n')
    (tmp_path / "deep.conf").write_text("StateSaveLocation=/srv/state\nInclude slurm.conf")
    command = read_setting(str(tmp_path / "slurm.conf"), name)
    assert subprocess.check_output(command, shell=True, text=True) == value
