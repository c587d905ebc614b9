"""Every test that takes `site` runs against each back end; `-k podman` chooses one.

To keep podman's lab between runs, name a folder in $CLUSTERTOOL_TEST_LOGINS.
"""

import os
from contextlib import contextmanager

import pytest

from tests.support.kubernetes_logins import on_kubernetes
from tests.support.lab import Lab
from tests.support.logins import PodmanSite, add_test_brokers


@contextmanager
def podman(folder):
    kept = os.environ.get("CLUSTERTOOL_TEST_LOGINS")
    lab = Lab(kept or folder)
    if not lab.file.exists():
        Lab.copy_of("logins", lab.folder).edit(add_test_brokers)
    try:
        lab.deploy()
        yield PodmanSite(lab)
    finally:
        if not kept:
            lab.down()


BACK_ENDS = {"podman": podman, "kubernetes": on_kubernetes}


@pytest.fixture(scope="session", params=BACK_ENDS)
def site(request, tmp_path_factory):
    with BACK_ENDS[request.param](tmp_path_factory.mktemp(request.param)) as deployed:
        yield deployed
