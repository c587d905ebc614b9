import subprocess
import sys
from pathlib import Path

import pytest

from clustertool.model.problems import BadFileError
from clustertool.render.renderer import Renderer
from clustertool.render.state import Known
from clustertool.workflows.export import check_site_roles, offline_renderer


def load(site, state, rest="", **files):
    files = {f"roles/mine/templates/{name}.j2": text for name, text in files.items()}
    return site.load("roles: {all: [mine]}\n" + rest, files={"roles/mine/state.yml": state, **files})


def contents(cluster):
    nodes = list(cluster.nodes.values())
    renderer = offline_renderer(cluster, nodes)
    return [renderer.bundle(node)[-1].files[0].content for node in nodes]


def clustertool(*arguments):
    return subprocess.run([sys.executable, "-m", "clustertool", *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ("file:\n  /a: {content: x}", "state.yml:1: unknown key 'file'\n  hint: did you mean files?"),
        ("files:\n  /a:\n    content: x\n    onwer: me", "state.yml:4: unknown key 'onwer'"),
        ("files:\n  /a: {mode: '0644'}", "state.yml:2: /a needs exactly one of"),
        ("files:\n  /a: {content: x, mode: rw}", "state.yml:2: 'rw' is not a mode"),
        ("files:\n  a: {content: x}", "state.yml:2: 'a' is not a plain absolute path"),
        ("files:\n  /a/../b: {content: x}", "is not a plain absolute path"),
        ("files:\n  /: {directory: true}", "is not a plain absolute path"),
        ("files:\n  /a: {content: x}\n  /a: {content: y}", "state.yml:3: '/a' is given twice"),
        ("files:\n  /a: {content: x, each: '[1, 2]'}", "/a is also described at"),
        ("files:\n  /a: {link: /b}\n  /a/c/d: {content: x}", "state.yml:3: /a/c/d lies below /a"),
        ("files:\n  /a: {template: none.j2}", "state.yml:2: cannot read"),
        ("files:\n  /a: {template: bad.j2}", "bad.j2:2: 'clustertool.model.cluster.Node object' has no"),
        ("files:\n  /a: {template: broken.j2}", "broken.j2:2: Expected an expression"),
        ("files:\n  /a: {content: 'x {{ node.groups }}'}", "state.yml:2: a list or mapping can't be written"),
        ("files:\n  /a: {content: 'x {{ node.mac }}'}", "state.yml:2: a value is not set (for "),
        ("files:\n  /a: {content: x, run: \"login {{ secret('s') }}\"}", "secret() is only for the text"),
        ("files:\n  /a: {content: x, restart: 'a; b'}", "'a; b' is not a valid name"),
        ("files:\n  /a: {absent: false}", "absent can only be true"),
        ("packages: [--force]", "'--force' is not a valid name"),
        ("packages: vim", "packages must be a list"),
        ("services: {cron: runing}", "did you mean running?"),
        ("checks: {fine: 'true'}", "nothing would make this check pass"),
    ],
)
def test_a_fault_is_named_with_its_line(site, state, message):
    cluster = load(site, state, bad="fine\n{{ node.nmae }}", broken="fine\n{% if %}")
    with pytest.raises(BadFileError) as caught:
        check_site_roles(cluster)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("template", "distinct"),
    [
        ("{{ cluster.name }}", 1),
        ("{{ node.groups | join }}", 2),
        ("{{ node.name }}", 5),
        ("{{ node['name'] }}", 5),
        ("{% set n = node %}{{ n.address }}", 5),
        ("{% include 'own.j2' %}", 5),
        ("{% include 'o' ~ 'wn.j2' %}", 5),
        ("{{ node.vars.get('rack', 0) }}", 2),
    ],
)
def test_a_template_is_rendered_once_for_nodes_that_look_alike_to_it(site, template, distinct):
    rest = "groups: {compute: {vars: {rack: 7}}}"
    rendered = contents(load(site, "files: {/a: {template: a.j2}}", rest, a=template, own="{{ node.name }}"))
    assert len(set(rendered)) == distinct
    assert distinct == 2 or len(set(map(id, rendered))) == distinct


def test_text_from_the_file_is_never_templated_or_run(site):
    state = "files: {/a: {content: 'printf %s {{ cluster.vars.text | quote }}'}}"
    command = contents(load(site, state, 'vars: {text: "{{ 7 * 7 }} $(id) \'x"}'))[0]
    assert subprocess.run(["sh", "-c", command], capture_output=True).stdout == b"{{ 7 * 7 }} $(id) 'x"


def test_a_role_saved_on_windows_gives_the_same_file(site):
    state, template = b"\xef\xbb\xbffiles:\r\n  /a: {template: a.j2}\r\n", b"\xef\xbb\xbfone\r\ntwo\r\n"
    assert contents(load(site, state, a=template))[0] == b"one\ntwo\n"


def test_a_missing_secret_says_how_to_store_it(site):
    cluster = load(site, "files: {/a: {secret: licence}}")
    with pytest.raises(BadFileError, match=r"state.yml:1: there is no secret licence\n.*secret set licence"):
        Renderer(cluster, Known(secrets={})).try_role(*role_and_node(cluster))


def role_and_node(cluster):
    return Renderer(cluster, Known()).roles["mine"], cluster.nodes["head"]


def test_check_reports_the_sites_roles_too(site):
    load(site, "files:\n  /a: {contnet: x}")
    done = clustertool("check")
    assert (done.returncode, "state.yml:2: unknown key" in done.stderr) == (2, True)


def test_render_replaces_its_own_output_and_nothing_else(site):
    load(site, "files: {/a: {content: \"{{ secret('s') }}\"}}")
    assert clustertool("render", "n01", "--out", "out").returncode == 0
    assert Path("out/n01/a").read_text() == "<secret s>"
    load(site, "files: {/b: {content: b}}")
    assert clustertool("render", "n01", "--out", "out").returncode == 0
    assert (Path("out/n01/a").exists(), Path("out/n01/b").exists()) == (False, True)
    Path("n01").mkdir()
    Path("n01/notes").write_text("mine")
    assert clustertool("render", "n01", "--out", ".").returncode == 2
    assert Path("n01/notes").exists()
