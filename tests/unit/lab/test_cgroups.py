import threading

from clustertool.lab import podman


def test_a_cgroup_that_is_busy_for_a_moment_is_still_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(podman, "CGROUPS", tmp_path)
    monkeypatch.setattr(podman, "host_runs_systemd", lambda: False)
    monitor = tmp_path / "pids/clustertool_demo/conmon/process"
    monitor.parent.mkdir(parents=True)
    monitor.touch()
    threading.Timer(0.2, monitor.unlink).start()
    podman.remove_cgroups("demo")
    assert list((tmp_path / "pids").iterdir()) == []
