import pytest

from tests.audit.colour_story import write_story


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    return write_story(tmp_path_factory.mktemp("story"))
