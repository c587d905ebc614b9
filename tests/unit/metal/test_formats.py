import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyghmi.ipmi.command import Command

from clustertool.errors import UsageError
from clustertool.metal.bmc import NO_OVERRIDE, BmcError, Boot
from clustertool.metal.https import own_path
from clustertool.metal.ipmi import decode_boot, encode_boot
from clustertool.metal.pins import parse_pins

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)
BMC = ("127.0.1.1", 443)


@pytest.mark.parametrize("uefi", [False, True])
@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize(("device", "theirs"), [("pxe", "network"), ("disk", "hd"), ("bios", "setup")])
def test_boot_flags_mean_the_same_to_pyghmi(device, theirs, persistent, uefi):
    flags = encode_boot(Boot(device, persistent), uefi)

    class Answering:
        def raw_command(self, **request):
            return {"command": 9, "netfn": 1, "data": [1, 5, *flags]}

    assert Command.get_bootdev(Answering()) == {"bootdev": theirs, "persistent": persistent, "uefimode": uefi}
    assert decode_boot(*flags) == Boot(device, persistent)


def test_a_device_whose_flags_are_no_longer_valid_is_no_override():
    assert decode_boot(0x20, 0x04) == NO_OVERRIDE


@quick
@given(
    st.dictionaries(st.from_regex("[a-z][a-z0-9-]{0,9}", fullmatch=True), st.binary(min_size=32, max_size=32))
)
def test_pins_are_read_as_browsers_and_openssl_show_them(pins):
    for separator in ": ":
        text = "".join(f"\n{node}\t{pin.hex(separator).upper()} # seen\r\n" for node, pin in pins.items())
        assert parse_pins(text, "pins") == {node: pin.hex() for node, pin in pins.items()}


@pytest.mark.parametrize("line", ["n2", "n2 abc", "<<<<<<< HEAD", f"n1 {'b' * 64}"])
def test_a_bad_pin_is_placed(line):
    with pytest.raises(UsageError, match="pins:2: "):
        parse_pins(f"n1 {'a' * 64}\n{line}\n", "pins")


@pytest.mark.parametrize(
    "link",
    [
        "//127.0.1.2/x",
        "http://127.0.1.1/x",
        "https://127.0.1.1:8443/x",
        "https://127.0.1.1@127.0.1.2/",
        "//[",
    ],
)
def test_links_off_the_bmc_are_refused(link):
    with pytest.raises(BmcError):
        own_path(BMC, "/", link)


@quick
@given(st.text())
def test_a_path_cannot_break_out_of_the_request_line(text):
    path = own_path(BMC, "/", f"https://127.0.1.1/a{text}")
    assert path.startswith("/")
    assert all(" " < character < "\x7f" for character in path)
