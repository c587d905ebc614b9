import pytest

from tests.support.images import Signer, Workshop


@pytest.fixture
def workshop(tmp_path):
    return Workshop(tmp_path)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The metal example's image, which no test changes."""
    workshop = Workshop(tmp_path_factory.mktemp("built"))
    workshop.build()
    return workshop


@pytest.fixture(scope="session")
def signer(tmp_path_factory):
    signer = Signer(tmp_path_factory.mktemp("gpg") / "home")
    yield signer
    signer.close()
