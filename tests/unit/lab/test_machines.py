from dataclasses import replace

import pytest

from clustertool.lab.layout import lay_out
from clustertool.model.load import load_cluster
from clustertool.model.rehearsal import rehearse
from tests.support.lab import Lab


@pytest.fixture
def metal(tmp_path):
    return Lab.copy_of("metal", tmp_path)


def boot_macs(lab):
    return [machine.links[0].mac for machine in lay_out(lab.cluster).machines.values()]


def test_a_machine_keeps_its_own_mac_once_that_is_written_down(metal):
    table = metal.folder / "macs.csv"
    table.write_text("name,mac\n")
    first, second = boot_macs(metal)
    table.write_text(f"name,mac\nnid00001,{first}\nnid00002,{second}\n")
    assert boot_macs(metal) == [first, second]
    table.write_text(f"name,mac\nnid00001,{second}\n")
    assert boot_macs(metal)[0] == second != boot_macs(metal)[1]


def test_real_hardware_is_cut_down_to_what_a_machine_has(metal):
    def hardware(file):
        file["groups"]["compute"] |= {"cpus": 128, "sockets": 2, "memory": "512G", "boot": "disk"}
        file["groups"]["compute"] |= {"disk": {"path": "/dev/disk/by-path/pci-0000:00:17.0-ata-1"}}
        file["groups"]["compute"]["kernel_args"] = "console=ttyS1,57600 iommu=pt"
        file["nodes"]["nid00001"]["addresses"] = {"login": "10.10.1.21", "compute": "10.10.17.1"}
        file["nodes"]["nid00001"]["bmc"] = {"address": "10.20.0.1", "protocol": "redfish"}
        file["storage"]["/scratch"] = {"source": "mds@tcp:/scratch", "type": "lustre", "options": "flock"}

    metal.edit(hardware)
    lab = metal.cluster
    node, machine = lab.nodes["nid00001"], lay_out(lab).machines["nid00001"]
    assert (node.cpus, node.sockets, node.memory, machine.cpus) == (4, 1, 4096, 4)
    assert machine.memory > node.memory
    assert (node.bmc.address, node.bmc.protocol, node.disk.path) == ("127.0.0.1", "ipmi", None)
    assert node.kernel_args[:2] == ("iommu=pt", "console=ttyS0,115200")
    assert [(link.interface, link.network) for link in machine.links] == [
        ("eno1", "compute"),
        ("eno2", "login"),
    ]
    assert {name: each.network for name, each in node.interfaces.items()} == {"eno2": "login"}
    assert (lab.storage["/scratch"].server, lab.storage["/scratch"].type) == ("boot", "nfs")
    assert all(word in str(lab.unrehearsed) for word in ("4 CPUs", "mds@tcp"))
    assert rehearse(lab) == lab


def test_only_the_server_of_machines_can_open_files_by_handle(metal):
    assert [name for name, node in lay_out(metal.cluster).containers.items() if node.serves_nfs] == ["boot"]
    metal.edit(lambda file: file.pop("lab"))
    layout = lay_out(metal.cluster)
    assert (layout.machines, [node for node in layout.containers.values() if node.serves_nfs]) == ({}, [])
    assert "machines: qemu" in str(metal.cluster.unrehearsed)


def test_a_pin_to_an_image_on_the_real_boot_node_is_left_out(metal):
    pinned = "compute@0123456789ab"
    metal.edit(lambda file: file["groups"]["compute"].update(image=pinned))
    assert metal.cluster.nodes["nid00001"].image == pinned
    lab = rehearse(replace(load_cluster(metal.folder / "cluster.yml"), target="hardware"))
    assert lab.nodes["nid00001"].image == "compute"
    assert any("pinned" in note for note in lab.unrehearsed)
    assert rehearse(lab) == lab


def test_a_file_server_late_in_a_range_is_rehearsed(metal):
    def servers(file):
        file["nodes"]["nfs[1-9]"] = {"groups": ["files"], "addresses": {"compute": "10.10.18.1"}}
        file["roles"]["files"] = ["users"]
        file["storage"]["/work"] = {"server": "nfs9"}

    metal.edit(servers)
    lab = metal.cluster
    assert [name for name, node in lay_out(lab).containers.items() if node.serves_nfs] == ["boot", "nfs9"]
    assert rehearse(lab) == lab
