import pytest

from goalmake import documents, resources

BUNDLED = sorted(path for folder in ("registry", "pipelines") for path in (resources.BUNDLED / folder).glob("*.yaml"))


@pytest.mark.parametrize("path", BUNDLED, ids=lambda path: path.name)
def test_both_parsers_read_a_bundled_file_alike(path):
    assert documents.load(path, path.name) == documents.parse(path.read_text(), path.name)
