import shutil

import pytest

from tests.support.fleet import SshFleet
from tests.support.site import PRIVATE, Site


@pytest.fixture(scope="module")
def fleet():
    with SshFleet(4, private=PRIVATE) as fleet:
        yield fleet


@pytest.fixture
def site(fleet, tmp_path):
    """A folder whose one role, `site`, is for the test to write, and hosts that were never deployed to."""
    for name in fleet.names:
        for folder in PRIVATE:
            for path in (fleet.root(name) / folder[1:]).iterdir():
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    site = Site(fleet, tmp_path / "site")
    site.describe()
    return site
