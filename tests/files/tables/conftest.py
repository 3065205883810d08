import pytest

from proxim.files.tables import delimited, read_with_notes


@pytest.fixture(params=["whole", "sampled", "row by row"])
def read(request, tmp_path, monkeypatch):
    """Read text or bytes as a file: as it is, as if too large to sample whole, and as if irregular."""

    def read(content, **options):
        data = content.encode() if isinstance(content, str) else content
        if request.param == "row by row":
            monkeypatch.setattr(delimited, "_parse_regular", lambda *_: None)
        if request.param == "sampled":
            monkeypatch.setattr(delimited, "SAMPLE_BYTES", max(len(data) * 2 // 3, 1))
            monkeypatch.setattr(delimited, "SAMPLE_LINES", 0)
        path = tmp_path / "table.csv"
        path.write_bytes(data)
        table, read.notes = read_with_notes(path, **options)
        return table

    return read
