import pytest

from tools import scenes


@pytest.fixture(scope="package")
def few_scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    scenes.generate(folder, train=8, unseen=4)
    return folder
