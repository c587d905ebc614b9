"""Real bash, zsh, tcsh, Lmod and sshd in one container. Each module of tests applies its own cluster file."""

import pytest

from tests.support.shells import SHELLS, running_machine


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    with running_machine(tmp_path_factory.mktemp("shells")) as running:
        yield running


@pytest.fixture(autouse=True)
def _empty_homes(site):
    site.reset_homes()


@pytest.fixture(params=SHELLS)
def user(request):
    """Each is named after their shell."""
    return request.param
