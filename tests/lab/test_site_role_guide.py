import re
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "site-roles.md"


def test_the_guides_role_works_and_leaves_no_trace(lab):
    files = re.findall(r"```\w+\n(# (roles/\S+)\n.*?)```", GUIDE.read_text(), re.DOTALL)
    assert len(files) == 2
    for text, name in files:
        (lab.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (lab.folder / name).write_text(text)
    try:
        with lab.edited(lambda file: file["roles"]["compute"].append("heartbeat")):
            lab.clustertool("check")
            lab.deploy()
            lab.wait_until("nid00002", "grep '^nid00002 .*load average' /run/heartbeat", timeout=10)
    finally:
        lab.deploy()
    assert lab.ssh("nid00002", "pgrep -f 'sbin/[h]eartbeat'", check=False).returncode == 1
