"""The lab's networks: a bridge for each, in a namespace that has no link to the host's."""

import json
import os
import signal
from contextlib import suppress
from pathlib import Path

from clustertool.images.host import digest, run
from clustertool.lab.layout import Layout, Link, Place, StandIn

# A new namespace copies the host's IPv4 settings; a node should start like a new machine on any host.
FRESH_SETTINGS = {"ip_forward": 0, "conf/all/rp_filter": 0, "conf/default/rp_filter": 0}


def build_switch(place: Place, layout: Layout) -> None:
    if not os.path.ismount(place.switch):
        _create_namespace(place.switch)
    present = {
        device["ifname"]: {
            f"{a['local']}/{a['prefixlen']}" for a in device["addr_info"] if a["family"] == "inet"
        }
        for device in json.loads(_inside(place.switch, "ip", "-json", "address"))
    }
    networks = {link.network for node in layout.nodes.values() for link in node.links}
    commands = ["link set lo up"]  # Over which the kernel reports that ARP found nobody.
    for network in sorted(networks):
        bridge = _bridge(network)
        if bridge not in present:
            # A fixed MAC, or the bridge would borrow a port's and change it when that node leaves.
            mac = "06:" + bytes.fromhex(digest(network)[:10]).hex(":")
            commands += [
                f"link add {bridge} address {mac} type bridge",
                f"link set {bridge} addrgenmode none",
            ]
        wanted = {layout.controller[network]} if network in layout.controller else set()
        for old in present.get(bridge, set()) - wanted:
            _end_relays(place)  # Their connections would fall silent.
            commands.append(f"address del {old} dev {bridge}")
        commands += [f"address replace {new} dev {bridge}" for new in wanted]
        commands.append(f"link set {bridge} up")
    unused = {name for name in present if name.startswith("br")} - {_bridge(name) for name in networks}
    _ip(place.switch, [*(f"link del {bridge}" for bridge in unused), *commands])


def plug_in(place: Place, node: StandIn) -> None:
    """Gives the node a new namespace with nothing but its addresses, as a machine has at power-on."""
    namespace = place.namespace(node.name)
    unplug(place, node.name)
    _create_namespace(namespace)
    outside, inside = [], ["link set lo up"]
    for number, link in enumerate(node.links):
        veth = port(node.name, number)
        outside += [
            f"link add {veth} type veth peer name {link.interface} address {link.mac} netns {namespace}",
            *_join(veth, link),
        ]
        inside += [
            f"link set dev {link.interface} addrgenmode none",
            f"address add {link.address} broadcast + dev {link.interface}",
            f"link set dev {link.interface} up",
        ]
    _ip(place.switch, outside)
    _ip(namespace, inside)


def plug_in_taps(place: Place, machine: StandIn) -> None:
    unplug(place, machine.name)
    commands = []
    for number, link in enumerate(machine.links):
        tap = port(machine.name, number)
        commands += [f"tuntap add {tap} mode tap vnet_hdr", *_join(tap, link)]
    _ip(place.switch, commands)


def port(node: str, number: int) -> str:
    return f"{_port_prefix(node)}{number}"


def unplug(place: Place, node: str) -> None:
    if os.path.ismount(place.switch):
        # The kernel frees a namespace's devices some time later, and their names are needed at once.
        devices = json.loads(_inside(place.switch, "ip", "-json", "link"))
        ports = [device["ifname"] for device in devices if device["ifname"].startswith(_port_prefix(node))]
        _ip(place.switch, [f"link del {name}" for name in ports])
    _delete_namespace(place.namespace(node))


def tear_down(place: Place) -> None:
    _end_relays(place)
    for namespace in place.runtime.glob("*.net"):
        _delete_namespace(namespace)


def relay_command(place: Place, address: str) -> list[str]:
    """A ProxyCommand that joins stdin and stdout to the port that ssh was asked for."""
    return [
        "nsenter",
        f"--net={place.switch}",
        "socat",
        "-b131072",
        "STDIO",
        f"TCP4:{address}:%p,nodelay,connect-timeout=15",
    ]


def _end_relays(place: Place) -> None:
    """A relay whose node fell silent would wait for ever, and keep the namespace alive."""
    if not os.path.ismount(place.switch):
        return
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "ns/net").samefile(place.switch) and (process / "comm").read_text().startswith(
                "socat"
            ):
                os.kill(int(process.name), signal.SIGKILL)


def _create_namespace(path: Path) -> None:
    path.touch()
    settings = " && ".join(f"echo {value} >/proc/sys/net/ipv4/{key}" for key, value in FRESH_SETTINGS.items())
    run("unshare", f"--net={path}", "sh", "-c", settings)


def _delete_namespace(path: Path) -> None:
    if os.path.ismount(path):
        run("umount", "--lazy", path)
    path.unlink(missing_ok=True)


def _inside(namespace: Path, *command: str, text: str | None = None) -> str:
    return run("nsenter", f"--net={namespace}", *command, text=text)


def _ip(namespace: Path, commands: list[str]) -> None:
    if commands:
        _inside(namespace, "ip", "-batch", "-", text="\n".join(commands) + "\n")


def _join(name: str, link: Link) -> list[str]:
    return [f"link set {name} addrgenmode none master {_bridge(link.network)}", f"link set {name} up"]


def _bridge(network: str) -> str:
    return f"br{digest(network)}"


def _port_prefix(node: str) -> str:
    return f"p{digest(node)}"
