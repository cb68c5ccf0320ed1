import pytest

from tests.support.machine import FIXTURES
from tests.support.service import service


@pytest.fixture(scope="session")
def database(tmp_path_factory):
    return tmp_path_factory.mktemp("survey") / "survey.db"


@pytest.fixture(scope="session")
def url(database):
    with service(FIXTURES / "models-js", database) as (_, address):
        yield address
