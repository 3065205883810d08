import errno
import os

import pytest

from proxim.errors import InputError
from proxim.files.atomic import atomic_file, refuse_overwriting


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "result.csv"
    path.write_text("earlier")
    return path


def test_an_interrupt_leaves_the_earlier_file_and_nothing_else(earlier):
    with pytest.raises(KeyboardInterrupt), atomic_file(earlier) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert earlier.read_text() == "earlier"
    assert list(earlier.parent.iterdir()) == [earlier]


def test_a_disk_that_fills_at_the_last_moment_does_too(earlier, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"), atomic_file(earlier) as file:
        file.write(b"all")
    assert earlier.read_text() == "earlier"
    assert list(earlier.parent.iterdir()) == [earlier]


def test_links_and_permissions_survive(earlier):
    earlier.chmod(0o600)
    link = earlier.with_name("link.csv")
    link.symlink_to(earlier)
    with atomic_file(link) as file:
        file.write(b"new")
    assert link.is_symlink() and earlier.read_text() == "new"
    assert earlier.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["absent/result.csv", "."])
def test_a_place_that_cannot_be_written_is_named(tmp_path, name):
    with pytest.raises(InputError, match="Cannot write"), atomic_file(tmp_path / name):
        pass


def test_an_input_is_recognized_under_another_name(earlier):
    other = earlier.with_name("other.csv")
    refuse_overwriting(other, [earlier, None, "-"])
    other.hardlink_to(earlier)
    with pytest.raises(InputError, match="also an input"):
        refuse_overwriting(other, [None, earlier])
