import pytest

from proxim.files.tables import delimited, read_with_notes


@pytest.fixture(params=["small", "large"])
def read(request, tmp_path, monkeypatch):
    """Read text or bytes as a file: once as a small file, and once as if it were too large to sample whole."""

    def read(content, **options):
        data = content.encode() if isinstance(content, str) else content
        if request.param == "large":
            # Enough lines for the sample to end inside the file.
            monkeypatch.setattr(delimited, "SAMPLE_BYTES", max(len(data) * 2 // 3, 1))
            monkeypatch.setattr(delimited, "SAMPLE_LINES", 0)
        path = tmp_path / "table.csv"
        path.write_bytes(data)
        table, read.notes = read_with_notes(path, **options)
        return table

    return read
