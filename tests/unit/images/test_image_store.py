import shutil

import pytest

from clustertool.deploy.boot_server import Claim
from clustertool.deploy.records import Records
from clustertool.deploy.rendering import renderer_without_secrets
from clustertool.errors import ClustertoolError, UsageError
from clustertool.images import usage
from clustertool.images.store import FolderStore
from clustertool.node.boot import image_store
from clustertool.render.renderer import Renderer
from clustertool.workflows.images import Images

A, B, C = "a" * 12, "b" * 12, "c" * 12


@pytest.fixture
def store(tmp_path):
    return FolderStore(tmp_path / "store", print)


def parts(store, name, image):
    folder = store._folder.with_name(image)
    folder.mkdir()
    for each in image_store.FILES:
        (folder / each).write_text(f"{each} of {image}")
    files = {each: image_store.describe(str(folder / each)) for each in image_store.FILES}
    return {"name": name, "id": image, "built": int(image, 16), "files": files}, folder


def put(store, name, image):
    store.add(*parts(store, name, image))
    store.set_current(image)


def test_a_reference_resolves_only_to_an_image_of_that_name(store):
    put(store, "img", A)
    put(store, "img", B)
    put(store, "img-old", C)
    expected = {"img": B, f"img@{A}": A, f"img@{C}": None, "im": None, "img@": None, "img@aaaa": None}
    expected |= {"../current/img": None, f"img@../store/{A}": None, "": None}
    assert {each: image_store.resolve(each, store.place) for each in expected} == expected


def test_removing_one_image_leaves_those_with_like_names(site, store):
    put(store, "img", A)
    put(store, "img-old", B)
    images = Images(site.load(), store, None)
    for reference in ("im", "img*", "", A[:6], f"img@{B}"):
        with pytest.raises(UsageError, match="there is no image"):
            images.remove(["img-old", reference], unused=False)
    assert images.remove(["img"], unused=False) == [f"img@{A}"]
    assert [(each["id"], each["current"]) for each in store.listing()] == [(B, True)]


def test_an_image_damaged_on_its_way_never_appears(store):
    manifest, folder = parts(store, "img", A)
    (folder / "initrd").write_text("cut")
    with pytest.raises(ClustertoolError, match="initrd was damaged"):
        store.add(manifest, folder)
    assert list(store._folder.iterdir()) == []


def test_an_upload_that_was_cut_short_does_not_spoil_the_next(store):
    manifest, folder = parts(store, "img", A)
    image_store.begin(manifest, store.place)
    image_store.receive("vmlinuz", b"half", store.place)
    assert store.listing() == []
    store.add(manifest, folder)
    assert (store._folder / A / "vmlinuz").read_text() == f"vmlinuz of {A}"


def test_an_image_that_would_fill_the_disk_is_refused_before_it_is_sent(store):
    manifest, folder = parts(store, "img", A)
    free = shutil.disk_usage(folder).free
    manifest["files"]["initrd"]["size"] = free - image_store.SPARE_BYTES // 2
    with pytest.raises(ClustertoolError, match=r"MiB free.*rm --unused"):
        store.add(manifest, folder)


def test_every_way_of_using_an_image_counts(site, store):
    for image in (A, B, C):
        put(store, "compute", image)
    pinned = f"x1: {{groups: [compute], addresses: {{compute: 10.10.18.1}}, image: compute@{A}}}"
    cluster = site.load("groups: {compute: {boot: ram}}", pinned)
    claims = {"n01": Claim(running=B), "n02": Claim(assigned=f"compute@{B}", running=C)}
    claims["no longer booted"] = Claim(running=A)
    assert usage.uses(cluster, store.listing(), claims) == {
        A: {"pinned": "x1"},
        B: {"running": "n01", "assigned": "n02"},
        C: {"wanted": "n[01-04]", "running": "n02"},
    }


def test_a_plan_for_some_nodes_sees_their_packages_and_renders_few_others(site, store, monkeypatch):
    rendered, bundle = [], Renderer.bundle

    def outdated(state, *names):
        text = "groups: {compute: {boot: ram}}\nroles: {compute: [mine]}"
        cluster = site.load(text, files={"roles/mine/state.yml": state})
        renderer = renderer_without_secrets(cluster, Records(), cluster.booted)
        bundles = {name: renderer.bundle(cluster.nodes[name]) for name in names}
        rendered.clear()
        return Images(cluster, store, None).outdated(bundles)

    monkeypatch.setattr(
        Renderer, "bundle", lambda self, node: rendered.append(node.name) or bundle(self, node)
    )
    manifest, folder = parts(store, "compute", A)
    store.add({**manifest, "inputs": outdated("packages: [vim]", "n03")["compute"].inputs}, folder)
    store.set_current(A)
    assert (outdated("packages: [vim]", "n03"), rendered) == ({}, ["n01"])
    assert "gcc" in outdated("packages: [vim, gcc]", "n03")["compute"].packages
    assert outdated("""packages: [vim, "{{ ['gcc'] if node.name == 'n03' else [] }}"]""", "n03")
