import base64
import io
import json
import stat
import subprocess
import sys
import tarfile
from pathlib import Path

ROLE = """
secrets:
  shared: {generate: password, adopt: cat /etc/site/existing}
  "own/{{ node.name }}": {generate: ssh_key}
files:
  /etc/site/app.conf: {template: app.j2}
  /etc/site/key: {secret: "own/{{ node.name }}"}
  /etc/site/key.pub: {content: "{{ public_key('own/' ~ node.name) }}"}
"""


def vault(site):
    """Opened by Ansible's own command."""
    command = [Path(sys.executable).with_name("ansible-vault"), "view", site.directory / "secrets.vault"]
    options = ["--vault-password-file", site.env["CLUSTERTOOL_VAULT_KEY"]]
    text = subprocess.run(
        [*command, *options], check=True, capture_output=True, stdin=subprocess.DEVNULL
    ).stdout
    return {name: base64.b64decode(value).decode() for name, value in json.loads(text)["secrets"].items()}


def test_a_secret_is_made_once_and_an_existing_one_is_adopted(site):
    site.role(ROLE, app="password={{ secret('shared') }}")
    for name, value in (("n002", "the-odd-one"), ("n003", "already-there"), ("n004", "already-there")):
        site.path(name, "/etc/site/existing").write_text(value + "\n")
    site.deploy("n001")
    site.deploy()
    assert site.read_all("/etc/site/app.conf") == ["password=already-there"] * 4
    assert site.read_all("/etc/site/key") == [vault(site)[f"own/{name}"] for name in site.fleet.names]
    assert len(set(site.read_all("/etc/site/key"))) == 4
    key = site.path("n001", "/etc/site/key")
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    public = subprocess.run(["ssh-keygen", "-yf", key], check=True, capture_output=True, text=True).stdout
    assert public.strip() == site.read_all("/etc/site/key.pub")[0]
    site.run("plan")


def test_a_missing_or_wrong_key_is_an_error_and_no_secret_is_replaced(site):
    site.role(ROLE, app="{{ secret('shared') }}")
    site.deploy()
    before, key = site.read_all("/etc/site/app.conf"), Path(site.env["CLUSTERTOOL_VAULT_KEY"])
    key.unlink()
    assert "is missing" in site.deploy(status=1).stderr
    assert "is missing" in site.run("secret", "set", "other", stdin="value", status=1).stderr
    key.write_text("another")
    assert "does not open" in site.deploy(status=1).stderr
    assert site.read_all("/etc/site/app.conf") == before


def test_no_secret_shows_in_output_history_or_rendered_files(site, tmp_path):
    site.path("n001", "/etc/site/app.conf").write_text("password=from-before-us")
    site.path("n001", "/etc/site/app.conf").chmod(0o640)
    site.role(ROLE, app="{{ secret('shared') }} {{ secret('typed') }}")
    site.run("secret", "set", "typed", stdin="typed-by-the-admin\n")
    runs = [site.run("plan", "--full", status=3), site.deploy("--full")]
    site.path("n002", "/etc/site/key.pub").write_text(vault(site)["own/n002"])  # Pasted in the wrong file.
    site.role(ROLE + 'validate: ["cat {{ staged }}/etc/site/*; false"]', app="new {{ secret('typed') }}")
    runs += [site.run("plan", "--json", "--full", status=3), site.deploy("--full", status=1)]
    site.role(ROLE, app="no secret any more")
    runs += [site.deploy("--full"), site.run("rollback", "1", "--yes"), site.run("history", "--json")]
    runs += [site.run("render", "--out", str(tmp_path / "out")), site.run("secret", "list")]

    texts = [run.stdout + run.stderr for run in runs]
    assert "<secret>" in texts[3]
    for folder in (site.path("n001", "/var/lib/clustertool/cluster"), site.directory, tmp_path / "out"):
        for path in filter(Path.is_file, folder.rglob("*")):
            texts.append(path.read_text(errors="replace"))
            if path.suffix == ".gz":
                with tarfile.open(fileobj=io.BytesIO(path.read_bytes())) as archive:
                    texts += [archive.extractfile(member).read().decode() for member in archive]
    lines = [line for value in vault(site).values() for line in value.splitlines() if "-----" not in line]
    for secret in (*lines, "from-before-us"):
        assert not any(secret in text for text in texts)


def test_a_lost_vault_is_not_made_again_in_silence(site):
    site.role(ROLE, app="{{ secret('shared') }}")
    site.deploy()
    before = site.read_all("/etc/site/app.conf")
    (site.directory / "secrets.vault").unlink()
    assert "secrets.vault is missing" in site.deploy(status=1).stderr
    assert site.read_all("/etc/site/app.conf") == before


def test_no_secret_is_made_while_a_silent_node_may_hold_it(site):
    site.describe(extra="deploy: {connect_timeout: 1}")
    site.role(ROLE, app="{{ secret('shared') }}")
    site.fleet.stop_holder()
    site.fleet.stop("n002")
    try:
        assert "n002 may have a shared to take over" in site.deploy(status=1).stderr
    finally:
        site.fleet.start("n002")


def test_private_files_and_template_errors_give_nothing_away(site):
    site.role("files: {/etc/site/a: {content: password=in-the-role, mode: '0600'}}")
    site.run("secret", "set", "token", stdin="very-secret")
    assert "in-the-role" not in site.run("plan", "--full", status=3).stdout
    site.role("files: {/etc/site/a: {template: a.j2}}", a="{{ node.vars[secret('token')] }}")
    assert "<secret>" in site.run("plan", status=2).stderr
