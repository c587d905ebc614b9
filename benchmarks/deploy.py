"""`clustertool deploy` beside pyinfra, pipelined Ansible and Ansible with Mitogen. Needs root.

Each tool keeps 30 templated files on a fleet of sshd hosts in namespaces. Every timed run is a whole
process that starts with no open connection, and its result is checked on every host.

    python -m benchmarks.deploy --peers .venv/peers [--hosts 16 64 240] [--tools pyinfra]
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tests.support.fleet import SshFleet
from tests.support.site import COMMAND, PRIVATE, Site

FILES = [f"file{number:02}" for number in range(30)]
# How many of the files are changed before each run.
SCENARIOS = {"nothing": 0, "one file": 1, "all files": len(FILES)}
LARGEST_FLEET = {"pyinfra": 240, "mitogen": 16, "ansible": 16}
TEMPLATE = """\
# {file}, revision {revision}
name = {{{{ {name} }}}}
{{% for number in range(20) %}}
setting_{{{{ number }}}} = {{{{ number * 7 }}}}
{{% endfor %}}
"""
PYINFRA = """\
from pyinfra import host
from pyinfra.operations import files

for file in {files}:
    files.template(src=f"pyinfra/{{file}}.j2", dest=f"/etc/site/{{file}}", mode="644", node=host.name,
                   jinja_env_kwargs={{"trim_blocks": True}})
"""


class Bench:
    def __init__(self, fleet: SshFleet, folder: Path, peers: Path) -> None:
        self.site = site = Site(fleet, folder / "site")
        site.env.pop("PYTHONDONTWRITEBYTECODE", None)  # Installed programs have their bytecode.
        self.peers = peers.absolute()
        self.revisions = dict.fromkeys(FILES, 0)
        site.describe()
        site.role(json.dumps({"files": {f"/etc/site/{file}": {"template": f"{file}.j2"} for file in FILES}}))
        self.change(len(FILES))
        site.write("pyinfra_deploy.py", PYINFRA.format(files=FILES))
        data = {"ssh_config_file": str(fleet.ssh_config), "ssh_known_hosts_file": str(fleet.known_hosts)}
        site.write("pyinfra_hosts.py", f"hosts = {[(name, data) for name in fleet.names]}")
        task = {"template": {"src": "ansible/{{ item }}.j2", "dest": "/etc/site/{{ item }}", "mode": "0644"}}
        play = {"hosts": "all", "gather_facts": False, "tasks": [{**task, "loop": FILES}]}
        site.write("play.yml", json.dumps([play]))

    def change(self, count: int) -> None:
        variables = {"roles/site/templates": "node.name", "pyinfra": "node", "ansible": "inventory_hostname"}
        for file in FILES[:count]:
            self.revisions[file] += 1
            for folder, name in variables.items():
                text = TEMPLATE.format(file=file, revision=self.revisions[file], name=name)
                self.site.write(f"{folder}/{file}.j2", text)

    def time(self, tool: Callable[[], tuple[list[str], dict[str, str]]], changed: int) -> float:
        self.change(changed)
        self.site.fleet.stop_holder()
        command, environment = tool()
        started = time.perf_counter()
        done = subprocess.run(
            command,
            cwd=self.site.directory,
            env={**self.site.env, **environment},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        seconds = time.perf_counter() - started
        if done.returncode:
            raise SystemExit(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        settings = "".join(f"setting_{number} = {number * 7}\n" for number in range(20))
        for file, revision in self.revisions.items():
            wanted = [
                f"# {file}, revision {revision}\nname = {name}\n{settings}" for name in self.site.fleet.names
            ]
            if self.site.read_all(f"/etc/site/{file}") != wanted:
                raise SystemExit(f"{command[0]} left a wrong {file}")
        return seconds

    def clustertool(self) -> tuple[list[str], dict[str, str]]:
        return [*COMMAND, "deploy", "--yes"], {}

    def pyinfra(self) -> tuple[list[str], dict[str, str]]:
        options = [
            "--yes",
            f"--parallel={len(self.site.fleet.names)}",
        ]  # --yes skips its change detection pass.
        return [f"{self.peers}/bin/pyinfra", *options, "pyinfra_hosts.py", "pyinfra_deploy.py"], {}

    def ansible(self) -> tuple[list[str], dict[str, str]]:
        fleet = self.site.fleet
        tuning = "-o ControlMaster=auto -o ControlPersist=20s -o KexAlgorithms=curve25519-sha256"
        return [f"{self.peers}/bin/ansible-playbook", "-i", ",".join(fleet.names) + ",", "play.yml"], {
            "ANSIBLE_FORKS": str(len(fleet.names)),
            "ANSIBLE_PIPELINING": "true",
            "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
            "ANSIBLE_SSH_ARGS": f"-F {fleet.ssh_config} {tuning}",
            "ANSIBLE_SSH_CONTROL_PATH_DIR": tempfile.mkdtemp(dir=fleet.directory),
            "LC_ALL": "C.UTF-8",
        }

    def mitogen(self) -> tuple[list[str], dict[str, str]]:
        command, environment = self.ansible()
        (plugins,) = self.peers.glob("lib/*/site-packages/ansible_mitogen/plugins/strategy")
        return command, {
            **environment,
            "ANSIBLE_STRATEGY_PLUGINS": str(plugins),
            "ANSIBLE_STRATEGY": "mitogen_linear",
        }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--peers", type=Path, required=True, help="a virtual environment with the peers in it"
    )
    parser.add_argument("--hosts", type=int, nargs="+", default=[16, 64, 240])
    parser.add_argument("--tools", nargs="*", choices=LARGEST_FLEET, default=list(LARGEST_FLEET))
    parser.add_argument("--runs", type=int, default=3, help="clustertool's figure is the median of so many")
    options = parser.parse_args()
    for count in options.hosts:
        with SshFleet(count, private=PRIVATE) as fleet, tempfile.TemporaryDirectory() as folder:
            bench = Bench(fleet, Path(folder), options.peers)
            bench.time(bench.clustertool, 0)
            for scenario, changed in SCENARIOS.items():
                ours = statistics.median(bench.time(bench.clustertool, changed) for _ in range(options.runs))
                tools = [tool for tool in options.tools if count <= LARGEST_FLEET[tool]]
                theirs = {tool: bench.time(getattr(bench, tool), changed) for tool in tools}
                figures = "".join(f"  {tool} {seconds:.1f} s" for tool, seconds in theirs.items())
                ratio = f"  {min(theirs.values()) / ours:.1f}x the fastest" if theirs else ""
                print(f"{count:4} hosts, {scenario:9}: clustertool {ours:.2f} s{figures}{ratio}", flush=True)


if __name__ == "__main__":
    main()
