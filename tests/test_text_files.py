import tracemalloc

import pytest

from valuelab.errors import ValuelabError
from valuelab.text_files import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_unicode_reads_alike_with_any_line_ends(encoding, tmp_path):
    (path := tmp_path / "a.txt").write_bytes("Zoë\r\n→\r↓\n".encode(encoding))
    assert read_text(path) == "Zoë\n→\n↓\n"


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    (path := tmp_path / "a.txt").write_bytes(b"a" * 1_000_000)
    assert len(read_text(path, megabytes=1)) == 1_000_000
    path.write_bytes(b"a" * 1_000_001)
    tracemalloc.start()
    try:
        with pytest.raises(ValuelabError, match=r"over the limit of 1 MB\. Trim it\."):
            read_text(path, 1, "Trim it.")
        assert tracemalloc.get_traced_memory()[1] < 500_000
    finally:
        tracemalloc.stop()
