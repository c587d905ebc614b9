"""Times the C3 commands against pdsh, clush and rsync, whole process against whole process. Needs root.

    python -m benchmarks.c3 [--hosts 8,64,240] [--cases exec,first,small,tree,big,get,memory]

It builds its own fleet of sshd hosts in namespaces, whose files are in memory. Contenders take turns,
each result is checked, and a figure is the median of its runs. The peers get a ControlMaster for each
host, no fan-out limit, and the key exchange and cipher that the holder uses.
"""

from __future__ import annotations

import argparse
import contextlib
import filecmp
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from tests.support import fleet as support

PROGRAMS = Path(sys.executable).parent
CASES = ("exec", "first", "small", "tree", "big", "get", "memory")
# The hosts share this machine's memory, which bounds the copies that can be made.
MOST_HOSTS = {"big": 8, "tree": 64}
MEMORY_LIMIT_MB = 150
PAUSE_SECONDS = 5.5  # After five, the holder tests a connection before it uses it.
Argv = Sequence[object]


def nothing(*_: object) -> None:
    pass


class Bench:
    def __init__(self, fleet: Any, folder: Path) -> None:
        self.fleet, self.folder, self.names = fleet, folder, fleet.names
        self.count = len(self.names)
        self.nodes = f"n[001-{self.count:03}]"
        (folder / "c3.conf").write_text(f"cluster bench {{\nlocalhost\n{self.nodes}\n}}\n")
        (folder / "names").write_text("\n".join(self.names))
        self.env = {**fleet.env, "C3_CONF": str(folder / "c3.conf"), "PDSH_RCMD_TYPE": "ssh"}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        cold = f"Ciphers aes256-gcm@openssh.com\nKexAlgorithms {self._kex()}\nInclude {fleet.ssh_config}\n"
        (folder / "cold").write_text(cold)
        (folder / "warm").write_text(
            f"ControlMaster auto\nControlPath {folder}/%n\nControlPersist 600\n{cold}"
        )
        self.cold, self.warm = f"-F {folder}/cold", f"-F {folder}/warm"
        self.clush = [PROGRAMS / "clush", "-S", "-f", self.count, "-w", self.nodes, "-o", self.warm]

    def _kex(self) -> str:
        from clustertool.fanout.algorithms import KEY_EXCHANGES

        offered = subprocess.run(["ssh", "-Q", "kex"], capture_output=True, text=True, check=True).stdout
        return next(name for name in KEY_EXCHANGES if name in offered.split())

    def run(self, argv: Argv) -> tuple[float, bytes]:
        began = time.perf_counter()
        done = subprocess.run(
            list(map(str, argv)), env=self.env, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True
        )
        seconds = time.perf_counter() - began
        if done.returncode:
            sys.exit(f"{argv} failed: {done.stderr.decode()[:2000]}")
        return seconds, done.stdout

    def pdsh(self, options: str, command: str) -> Argv:
        self.env["PDSH_SSH_ARGS"] = f"{options} %h"
        return ["pdsh", "-S", "-f", self.count, "-w", self.nodes, command]

    def rsync(self, *paths: str) -> Argv:
        return [
            "xargs",
            "-a",
            "names",
            "-P",
            self.count,
            "-I{}",
            "rsync",
            "-a",
            "-e",
            f"ssh {self.warm}",
            *paths,
        ]

    @contextlib.contextmanager
    def masters(self) -> Iterator[None]:
        try:
            self.run(self.pdsh(self.warm, "true"))
            assert all((self.folder / name).is_socket() for name in self.names)
            yield
        finally:
            subprocess.run(
                ["xargs", "-a", "names", "-P4", "-I{}", "ssh", *self.warm.split(), "-qO", "exit", "{}"],
                cwd=self.folder,
                check=False,
            )

    def race(
        self,
        title: str,
        target: float,
        contenders: dict[str, Argv],
        runs: int,
        check: Callable[[bytes], None],
        before: Callable[[str], None] = nothing,
    ) -> None:
        """The first contender is ours."""
        times: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(runs):
            for name, argv in contenders.items():
                before(name)
                seconds, output = self.run(argv)
                check(output)
                times[name].append(seconds)
        medians = {name: statistics.median(each) for name, each in times.items()}
        ours, *peers = medians.values()
        ratio = min(peers) / ours
        figures = ", ".join(f"{name} {seconds:.3f} s" for name, seconds in medians.items())
        verdict = f"{target:g}x: {'met' if ratio >= target else 'MISSED'}" if target else "none"
        print(f"| {self.count} | {title} | {figures} | {ratio:.1f}x | {verdict} |", flush=True)

    def all_answered(self, output: bytes) -> None:
        assert sorted(re.findall(r"(n\d+)$", output.decode(), re.MULTILINE)) == self.names

    def clear(self, _: str = "") -> None:
        for name in self.names:
            for path in (self.fleet.root(name) / "srv").iterdir():
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    def push(self, title: str, target: float, source: str, runs: int, fresh: bool = True) -> None:
        sample = source if (self.folder / source).is_file() else f"{source}/d9/f99"

        def arrived(_: bytes) -> None:
            for name in self.names:
                assert filecmp.cmp(
                    self.folder / sample, self.fleet.root(name) / "srv" / sample, shallow=False
                )

        ours = [PROGRAMS / "cpush", source, "/srv/"]
        contenders = {"cpush": ours, "rsync": self.rsync(source, "{}:/srv/")}
        # scp takes a round trip or more for each file: minutes for a tree on many hosts, so far behind rsync.
        if sample == source or self.count <= 8:
            contenders["clush"] = [*self.clush, "-p", "--copy", source, "--dest", "/srv/"]

        def before(name: str) -> None:
            if fresh:
                self.clear()
            elif name == "cpush":  # scp drops the fractions of times
                self.run(ours)

        self.race(title, target, contenders, runs, arrived, before)

    def case_exec(self) -> None:
        ours = [PROGRAMS / "cexec", "hostname"]
        contenders = {
            "cexec": ours,
            "pdsh": self.pdsh(self.warm, "hostname"),
            "clush": [*self.clush, "hostname"],
        }

        def again(name: str) -> None:
            self.run(contenders[name] if name == "cexec" else ["true"])

        self.race(
            "`hostname`, repeated", 5, contenders, 9 if self.count < 100 else 5, self.all_answered, again
        )

        def pause(name: str) -> None:
            time.sleep(PAUSE_SECONDS if name == "cexec" else 0)

        if self.count == 64:
            self.race("`hostname`, after a pause", 0, contenders, 3, self.all_answered, pause)

    def case_first(self) -> None:
        def disconnect(_: str) -> None:
            self.fleet.stop_holder()
            time.sleep(0.1 + self.count / 400)  # Lets the sessions end.

        contenders = {"cexec": [PROGRAMS / "cexec", "hostname"], "pdsh": self.pdsh(self.cold, "hostname")}
        self.race("`hostname`, first", 1, contenders, 3, self.all_answered, disconnect)

    def case_small(self) -> None:
        self.run([PROGRAMS / "cpush", "small", "/srv/"])
        self.push("push 4 KB", 5, "small", 7 if self.count < 100 else 3)

    def case_tree(self) -> None:
        self.push("push 1,000 files, new", 2, "tree", 3)
        self.push("push 1,000 files, unchanged", 2, "tree", 3, fresh=False)

    def case_big(self) -> None:
        self.push("push 100 MB", 1, "big", 3)

    def case_get(self) -> None:
        out = self.folder / "out"

        def empty(_: str) -> None:
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir()

        for source, title in (("small", "get 4 KB"), ("tree", "get 1,000 files"), ("big", "get 100 MB")):
            if source != "small" and self.count > 8:
                continue
            self.clear()
            self.run([PROGRAMS / "cpush", source, "/srv/"])

            def arrived(_: bytes, expected: int = _size(self.folder / source) * self.count) -> None:
                assert _size(out) == expected

            contenders = {
                "cget": [PROGRAMS / "cget", f"/srv/{source}", "out"],
                "rsync": self.rsync(f"{{}}:/srv/{source}", "out/{}"),
                "clush": [*self.clush, "--rcopy", f"/srv/{source}", "--dest", "out"],
            }
            self.race(title, 1, contenders, 3, arrived, empty)
        self.clear()

    def case_memory(self) -> None:
        self.run([PROGRAMS / "cexec", "true"])
        self._report_memory("holder's peak memory so far")
        each = 10**9 // self.count
        command = [str(PROGRAMS / "cexec"), f"head -c {each} /dev/zero"]
        with subprocess.Popen(
            command, env=self.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        ) as process:
            assert process.stdout
            time.sleep(1)  # a reader that lags
            received = 0
            while piece := os.read(process.stdout.fileno(), 1 << 20):
                received += len(piece)
        assert process.returncode == 0
        assert received >= each * self.count
        self._report_memory("the same, after 1 GB of output")

    def _report_memory(self, title: str) -> None:
        status = Path(f"/proc/{self.fleet.holder_pid()}/status").read_text()
        megabytes = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
        verdict = "met" if megabytes < MEMORY_LIMIT_MB else "MISSED"
        print(
            f"| {self.count} | {title} | {megabytes:.0f} MB | | {MEMORY_LIMIT_MB} MB: {verdict} |", flush=True
        )


def _size(path: Path) -> int:
    return sum(each.stat().st_size for each in (path, *path.rglob("*")) if each.is_file())


def make_files(folder: Path) -> None:
    source = random.Random(0)
    (folder / "small").write_bytes(source.randbytes(4096))
    (folder / "big").write_bytes(source.randbytes(100 * 10**6))
    for number in range(1000):
        path = folder / "tree" / f"d{number // 100}" / f"f{number % 100}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source.randbytes(source.randrange(100, 4000)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--hosts", default="8,64,240")
    parser.add_argument("--cases", default=",".join(CASES))
    options = parser.parse_args()
    cases = options.cases.split(",")
    if unknown := set(cases) - set(CASES):
        parser.error(f"there is no case {min(unknown)}")
    print("| Hosts | Work | Result | Ours against the best peer | Target |\n|---|---|---|---|---|")
    for count in map(int, options.hosts.split(",")):
        with support.SshFleet(count, private=["/srv"]) as fleet, tempfile.TemporaryDirectory() as folder:  # type: ignore[no-untyped-call]
            make_files(Path(folder))
            bench = Bench(fleet, Path(folder))
            if "first" in cases:
                bench.case_first()
            with bench.masters():
                for case in cases:
                    if case != "first" and count <= MOST_HOSTS.get(case, count):
                        getattr(bench, f"case_{case}")()


if __name__ == "__main__":
    main()
