import gzip

import pytest

from glmpy import GlmpyError, read_data


def test_an_address_reads_as_its_file(server, capfd):
    (server.folder / "doses.csv.gz").write_bytes(gzip.compress(b"dose;y\n0,5;2\n1,5;3\n"))
    assert read_data(f"{server.url}/doses.csv.gz?raw=true").equals(read_data(server.folder / "doses.csv.gz"))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "cause"), [("absent.csv", "404"), ("silent.csv", "timeout of 0.05"), ("page.csv", "web page")]
)
def test_a_failure_names_its_cause_and_no_secret(server, name, cause):
    (server.folder / "page.csv").write_text("\n<!DOCTYPE html>\n<html><body>a,b</body></html>")
    with pytest.raises(GlmpyError, match=f"{name}: .*{cause}") as caught:
        read_data(
            f"{server.url.replace('//', '//ann:secret@')}/{name}?token=secret", timeout=0.05 if "silent" in name else 9
        )
    assert "secret" not in str(caught.value)
