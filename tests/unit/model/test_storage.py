import pytest


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("/home: {}", "needs either server or source"),
        ("/home: {server: head, source: 'f:/home'}", "needs either server or source"),
        ("/home: {server: haed}", "did you mean head"),
        ("/home: {server: head, type: lustre}", "can export NFS, but not lustre"),
        ("/home: {source: filer}", "is not an NFS export"),
        ("/home: {source: 'f:/a', path: /a}", "path is the folder on a `server`"),
        ("/home: {source: 'f:/a b'}", "is not something to mount"),
        ("/home: {server: head, options: [ro]}", "read_only: true"),
        ("/home: {server: head, options: ['a,b']}", "is not a mount option"),
        ("/home: {server: head, groups: [comptue]}", "did you mean compute"),
        ("/etc/slurm: {server: head}", "belongs to each node's own system"),
        ("/data: {server: head, path: /root}", "belongs to each node's own system"),
        ("/data: {server: head, path: /var/lib/clustertool}", "belongs to each node's own system"),
        ("/srv/clustertool/images: {server: head}", "belongs to each node's own system"),
        ("/home/: {server: head}", "is not a plain absolute path"),
        ("/a: {server: head, variable: WORK}, /b: {server: head, variable: WORK}", "/a sets WORK already"),
    ],
)
def test_a_bad_entry_is_refused_with_its_line(site, entry, message):
    error = site.error(f"storage: {{{entry}}}")
    assert error.startswith("cluster.yml:10:")
    assert message in error


def test_a_diskless_server_is_refused(site):
    error = site.error("storage: {/home: {server: n01}}\ngroups: {compute: {boot: ram}}")
    assert "n01 has no disk" in error
