import pytest

from benchmarks.serve import service
from tests.support import FIXTURES


@pytest.fixture(scope="session")
def database(tmp_path_factory):
    return tmp_path_factory.mktemp("survey") / "survey.db"


@pytest.fixture(scope="session")
def url(database):
    with service(FIXTURES / "models-js", database) as (_, address):
        yield address
