"""An admin's folder in which images are built, and packages to put in them."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from clustertool.images.archive import index_entry
from clustertool.node.boot.image_store import describe
from clustertool.resources import INVENTORIES


class Workshop:
    """Starts as the metal example, so that it shares that lab's cached layers."""

    def __init__(self, directory):
        self.directory = Path(directory) / "site"
        self.out = Path(directory) / "out"
        self.env = dict(os.environ)
        shutil.copytree(INVENTORIES / "metal", self.directory, ignore=shutil.ignore_patterns(".clustertool"))

    def write(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))

    def edit(self, old, new):
        text = (self.directory / "cluster.yml").read_text()
        assert old in text
        self.write("cluster.yml", text.replace(old, new, 1))

    def add(self, text):
        self.write("cluster.yml", (self.directory / "cluster.yml").read_text() + textwrap.dedent(text) + "\n")

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "clustertool", "image", *map(str, arguments)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=self.directory, env=self.env, text=True, **(pipes | options))

    def image(self, *arguments, status=0):
        process = self.start(*arguments)
        stdout, stderr = process.communicate()
        assert process.returncode == status, f"status {process.returncode}:\n{stdout}\n{stderr}"
        assert "internal error" not in stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def build(self, *arguments, status=0):
        return self.image("build", "--out", self.out, *arguments, status=status)

    def listing(self):
        return json.loads(self.image("list", "--from", self.out, "--json").stdout)["images"]

    def inside(self, script, reference="compute", status=0):
        return self.image(
            "shell", reference, "--from", self.out, "--", "sh", "-c", script, status=status
        ).stdout


def make_deb(folder, name, version, files=None, postinst="", depends=""):
    tree = Path(folder) / f".{name}-{version}"
    control = (
        f"Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: nobody\nDescription: test\n"
    )
    contents = {"DEBIAN/control": control + f"Depends: {depends}\n" * bool(depends), **(files or {})}
    if postinst:
        contents["DEBIAN/postinst"] = f"#!/bin/sh\n{postinst}\n"
    for path, text in contents.items():
        (tree / path).parent.mkdir(0o755, parents=True, exist_ok=True)
        (tree / path).write_text(text)
        (tree / path).chmod(0o755)
    subprocess.run(["dpkg-deb", "--build", tree, folder], check=True, capture_output=True)
    shutil.rmtree(tree)


class Signer:
    def __init__(self, home):
        self.env = {**os.environ, "GNUPGHOME": str(home)}
        home.mkdir(0o700)
        self.gpg("--passphrase=", "--quick-generate-key", "test", "rsa2048", "sign", "never")
        self.key = self.gpg("--armor", "--export")

    def gpg(self, *arguments):
        command = ["gpg", "--batch", "--yes", *arguments]
        return subprocess.run(command, env=self.env, check=True, capture_output=True, text=True).stdout

    def publish_debs(self, folder):
        """Makes the folder a flat repository."""

        (folder / "site").mkdir(exist_ok=True)
        entries = [index_entry(file, folder / "site") for file in folder.glob("*.deb")]
        (folder / "Packages").write_text("\n\n".join(entries) + "\n")
        index = describe(str(folder / "Packages"))
        date = subprocess.check_output(["date", "-Ru"], text=True)
        (folder / "Release").write_text(f"Date: {date}SHA256:\n {index['sha256']} {index['size']} Packages\n")
        self.gpg("--clearsign", "--output", folder / "InRelease", folder / "Release")

    def close(self):
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], env=self.env, check=True)
