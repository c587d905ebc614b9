import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustertool.errors import UsageError
from clustertool.jails.building import named_sources
from clustertool.model.jails import jail_nodes

LOGIN = "login: {groups: [eslogin], addresses: {login: 10.10.1.9}}"


def test_a_jail_lives_on_a_login_node_if_there_is_one(site):
    assert jail_nodes(site.load("jails: {a: {group: staff}}")) == {"head"}
    assert jail_nodes(site.load("jails: {a: {group: staff}}", LOGIN)) == {"login"}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("node: haed", "did you mean head?"),
        ("like: n05", "there is no node"),
        ("binds: [/opt]", "production /opt/apps"),
        ("binds: [/opt/apps/intel]", "read_only: true"),
        ("binds: [{path: /opt/apps, read_only: true}]", "production /opt/apps"),
        ("binds: [{path: /x, source: /export}]", "production /opt/apps"),
        ("binds: [{path: /x, source: /var/lib}]", "/var/lib/clustertool"),
        ("binds: [{path: /dev/shm, source: /x}]", "/dev of its own"),
        ("binds: [/home, {path: /home, source: /x}]", "bound twice"),
        ("binds: [home]", "absolute path"),
        ("node: login", "can't write to /opt/apps"),
    ],
)
def test_bad_jail(site, fields, expected):
    node = "" if "node:" in fields else "node: head, "
    storage = "storage: {/opt/apps: {server: head, path: /export/apps, read_only: true}}"
    error = site.error(f"jails: {{a: {{group: staff, {node}{fields}}}}}\n{storage}", LOGIN)
    assert error.startswith("cluster.yml:11: ") and expected in error


def test_a_vendors_folder_can_be_borrowed_from_production(site):
    cluster = site.load("jails: {a: {group: staff, binds: [{path: /opt/apps/intel, read_only: true}]}}")
    assert cluster.jails["a"].binds[0].read_only


NAMES = st.from_regex(r"[a-z][a-z0-9._+-]{0,12}", fullmatch=True)
TAGS = st.sampled_from(["Source:", "source0 :", "  SOURCE12:\t", "Patch:", "Patch3: "])


@settings(max_examples=50, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.tuples(TAGS, st.sampled_from(["", "https://example.org/a/", "https://x/y#/"]), NAMES)), NAMES
)
def test_every_source_is_found_by_its_file_name(sources, listed):
    lines = [f"{tag}{url}{name}\nSummary: Source: no" for tag, url, name in sources]
    spec = "\n".join([*lines, "# Source9: no", f"%patchlist\n# no\n{listed}\n\n%description\nno\n"])
    assert set(named_sources(spec)) == {listed, *(name for _, _, name in sources)}


@pytest.mark.parametrize("name", ["..", "a/", ".netrc"])
def test_a_source_must_have_a_plain_name(name):
    with pytest.raises(UsageError, match="plain file name"):
        named_sources(f"Source: {name}\n")
