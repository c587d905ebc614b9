import subprocess
import sys
from pathlib import Path

import pytest

from clustertool.resources import PLAYBOOKS

ORDINARY = """
- name: Write the greeting
  ansible.builtin.template: {src: greeting.j2, dest: /etc/site/greeting, mode: "0644"}
  notify: Note it
- name: Use the site's collection
  site.tools.stamp: {path: /etc/site/stamp}
- block:
    - ansible.builtin.fail: {msg: expected}
  rescue:
    - ansible.builtin.debug: {msg: rescued}
"""
STAMP = """
import os
from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"path": {}}, supports_check_mode=True)
missing = not os.path.exists(module.params["path"])
if missing and not module.check_mode:
    open(module.params["path"], "w").close()
module.exit_json(changed=missing)
"""


def ansible(site, program, *arguments):
    env = {**site.env, "ANSIBLE_CONFIG": str(PLAYBOOKS.parent / "ansible.cfg")}
    command = [Path(sys.executable).with_name(program), "-i", "cluster.yml", *arguments]
    return subprocess.run(
        command, cwd=site.directory, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def test_an_ordinary_role_works_with_its_group_vars_and_collections(site):
    site.describe(extra="vars: {limit: '12:00:00', braces: '{{ not a template }}'}")
    site.write("roles/site/tasks/main.yml", ORDINARY)
    site.write(
        "roles/site/handlers/main.yml", "- {name: Note it, ansible.builtin.shell: echo x >>/etc/site/log}"
    )
    site.write(
        "roles/site/templates/greeting.j2", "{{ word }} {{ ansible_facts.hostname }} {{ limit }} {{ braces }}"
    )
    site.write("group_vars/workers.yml", "word: confidential")
    site.write("collections/ansible_collections/site/tools/plugins/modules/stamp.py", STAMP)

    planned = site.run("plan", "n001", "--full", status=3).stdout
    assert "Write the greeting (would change)" in planned
    assert "outside rollback" in planned
    assert "confidential" not in planned
    assert "expected" not in planned
    assert site.read_all("/etc/site/greeting") == [None] * 4
    site.deploy("n[001-002]")
    assert site.read_all("/etc/site/greeting")[1] == "confidential n002 12:00:00 {{ not a template }}"
    assert site.read_all("/etc/site/stamp") == ["", "", None, None]
    assert site.read_all("/etc/site/log")[0] == "x\n"
    site.run("plan", "n001")


def test_a_roles_tasks_run_only_where_its_check_fails(site):
    site.role("files: {/etc/site/a: {content: a}}\nchecks: {it is set up: test -e /etc/site/done}")
    site.write(
        "roles/site/tasks/main.yml",
        "- {name: Set up, ansible.builtin.shell: cat /etc/site/a >>/etc/site/done}",
    )
    site.path("n002", "/etc/site/done").write_text("by hand")
    site.deploy()
    assert site.read_all("/etc/site/done") == ["a", "by hand", "a", "a"]


def test_a_failed_task_is_named_with_its_node_role_and_cause_and_stops_later_roles(site):
    site.describe(roles=["site", "later"])
    site.role("checks: {never: 'false'}")
    site.role("files: {/etc/site/later: {content: x}}", name="later")
    site.write("roles/site/tasks/main.yml", "- {name: Break, ansible.builtin.shell: echo broken >&2; false}")
    (failure,) = site.json("deploy", "--yes", status=1)["failures"]
    assert (failure["nodes"], failure["role"]) == ("n001", "site")
    assert "broken" in failure["cause"]
    assert site.read_all("/etc/site/later") == [None] * 4


def test_site_yml_and_ad_hoc_commands_work_without_the_cli(site):
    site.role("files: {/etc/site/a: {content: a}}")
    checked = ansible(site, "ansible-playbook", PLAYBOOKS / "site.yml", "--check", "--diff")
    assert "+ /etc/site/a" in checked.stdout, checked.stdout + checked.stderr
    assert site.read_all("/etc/site/a") == [None] * 4
    assert ansible(site, "ansible-playbook", PLAYBOOKS / "site.yml", "--limit", "n002").returncode == 0
    assert site.read_all("/etc/site/a") == [None, "a", None, None]
    assert "changed=1" in ansible(site, "ansible-playbook", PLAYBOOKS / "site.yml").stdout
    assert len(site.json("history")["deploys"]) == 2
    site.run("plan")
    answers = ansible(site, "ansible", "workers", "-m", "command", "-a", "hostname").stdout.splitlines()
    assert set(site.fleet.names) <= set(answers)


@pytest.mark.parametrize(("user", "status", "content"), [("admin", 0, "a"), ("alice", 1, None)])
def test_a_deploy_account_needs_sudo_and_nothing_else(site, user, status, content):
    site.describe(roles=["site", "plain"], extra=f"deploy: {{user: {user}}}")
    site.role("files: {/etc/site/a: {content: a, guard: true}}")
    site.write("roles/plain/tasks/main.yml", "- ansible.builtin.copy: {content: a, dest: /etc/site/b}")
    done = site.deploy("n001", status=status)
    assert (site.read_all("/etc/site/a")[0], site.read_all("/etc/site/b")[0]) == (content, content)
    assert status == 0 or "sudo" in done.stderr


def test_a_check_with_no_fix_runs_the_roles_own_tasks_where_it_fails(site):
    site.describe()
    site.role("checks: {the job is done: {command: test -e /etc/site/done}}")
    site.write("roles/site/tasks/main.yml", "- {name: Do it, ansible.builtin.shell: echo x >>/etc/site/done}")
    site.path("n002", "/etc/site/done").write_text("by hand")
    site.deploy("n[001-002]")
    assert site.read_all("/etc/site/done") == ["x\n", "by hand", None, None]
