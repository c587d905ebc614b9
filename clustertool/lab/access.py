"""The lab's keys, and the SSH configuration that reaches its nodes."""

import shlex
from pathlib import Path

from clustertool.images.host import make_shared_folder, run, write_if_changed
from clustertool.lab.layout import Layout, Place, StandIn
from clustertool.lab.network import relay_command


def ensure_keys(place: Place, layout: Layout) -> str:
    """Returns the lab's public key. A removed node's host key is kept, as the vault may have adopted it."""
    public_key = _ensure_key(place.state / "key")
    known_hosts = []
    for node in layout.containers.values():
        folder = make_shared_folder(place.state / "nodes" / node.name)
        write_if_changed(folder / "authorized_keys", public_key + "\n")
        names = [node.name, *(link.address.partition("/")[0] for link in node.links)]
        known_hosts.append(f"{','.join(names)} {_ensure_key(folder / 'host_key')}\n")
    write_if_changed(place.state / "known_hosts", "".join(known_hosts))
    (place.state / "booted_known_hosts").touch()  # Deploy fills it with the machines' keys, from the vault.
    return public_key


def write_ssh_config(place: Place, layout: Layout) -> None:
    hosts = "".join(_host_block(place, node) for node in layout.nodes.values())
    write_if_changed(
        place.state / "ssh_config",
        f"""# Written by `clustertool lab up`. Use it with: ssh -F THIS_FILE NODE
{hosts}
Host *
    User root
    IdentityFile {place.state_link}/key
    IdentitiesOnly yes
    IdentityAgent none
    PreferredAuthentications publickey
    UserKnownHostsFile {place.state_link}/known_hosts {place.state_link}/booted_known_hosts
    GlobalKnownHostsFile /dev/null
    StrictHostKeyChecking yes
    UpdateHostKeys no
    # Any other name must fail here, not be looked for on the host's own network.
    ProxyCommand false
""",
    )


def ssh_command(place: Place, *arguments: str) -> list[str]:
    return ["ssh", "-F", str(place.state_link / "ssh_config"), *arguments]


def _host_block(place: Place, node: StandIn) -> str:
    lines = [f"HostName {node.ssh_address}"]
    if node.jump is None:
        lines.append(f"ProxyCommand {shlex.join(relay_command(place, node.ssh_address))}")
    else:
        # OpenSSH and paramiko take the command. asyncssh takes the jump, and can share its connection.
        through = ssh_command(place, "-W", f"{node.ssh_address}:22", node.jump)
        lines += [f"ProxyCommand {shlex.join(through)}", f"ProxyJump {node.jump}"]
    return f"\nHost {node.name}\n" + "".join(f"    {line}\n" for line in lines)


def _ensure_key(path: Path) -> str:
    public = path.with_suffix(".pub")
    if not (path.exists() and public.exists()):
        path.unlink(missing_ok=True)
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "clustertool-lab", "-f", path)
    return public.read_text().strip()
