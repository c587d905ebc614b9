import shlex

import pytest

from clustertool.model import ranges


@pytest.mark.parametrize(
    "text",
    ["a1,a01", "n[01-04],n[007-009]", "r[1-4]c[01-09]", "n[8-11,08-09,098-101]", "n[1-3]-ib", "n[1-70000]"],
)
def test_slurm_reads_folded_names(lab, text):
    names = ranges.expand(text)
    listed = lab.ssh("login1", f"scontrol show hostnames {shlex.quote(ranges.fold(names))}").stdout.split()
    assert sorted(listed) == sorted(names)
