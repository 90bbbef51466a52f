import pytest


@pytest.fixture
def save(tmp_path):
    """Write text to a file of this name, with its line ends as they are."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
        return path

    return write
