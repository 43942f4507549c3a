import hashlib
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
from support import corpora
from support.corpora import write
from support.corpus_site import corpus_site
from support.loading import rows

from nativelang import InputError, load_corpus
from nativelang.dataset_scripts.corpora.catalog import CORPORA


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder that stands in for both corpora's sites, and the paths asked for."""
    folder = tmp_path / "site"
    folder.mkdir()
    with corpus_site(folder, monkeypatch) as asked:
        yield folder, asked


def test_one_command_downloads_fce_and_trains_but_only_with_the_licence(served, tmp_path, cli):
    folder, asked = served
    shutil.make_archive(folder / "fce", "gztar", corpora.write_fce_bea(tmp_path / "release"))
    refused = cli("train", "fce:", "--out", tmp_path / "model")
    assert (refused.code, asked) == (2, [])
    assert "non-commercial" in refused.err and "--accept-licence" in refused.err
    assert cli("train", "fce:", "--accept-licence", "--out", tmp_path / "model").code == 0
    assert load_corpus("fce:").num_rows == {"train": 12, "validation": 3, "test": 3}
    assert asked == ["/fce.tar.gz"]


def test_pelic_is_kept_only_if_its_checksum_is_right(served, monkeypatch):
    file = corpora.write_pelic(served[0]) / "PELIC_compiled.csv"
    with pytest.raises(InputError, match="SHA256"):
        load_corpus("pelic:", accept_licence=True)
    checksum = hashlib.sha256(file.read_bytes()).hexdigest()
    monkeypatch.setitem(CORPORA, "pelic", replace(CORPORA["pelic"], sha256=checksum))
    assert load_corpus("pelic:", accept_licence=True).num_rows == {"train": 36}


def test_a_failed_download_says_what_to_do_and_is_not_kept(served):
    with pytest.raises(InputError, match=r"404.*fetch it yourself and give fce:PATH"):
        load_corpus("fce:", accept_licence=True)
    corpora.write(served[0] / "fce.tar.gz", "<html>Please log in</html>")
    with pytest.raises(InputError, match="no whole archive"):
        load_corpus("fce:", accept_licence=True)
    with pytest.raises(InputError, match="--accept-licence"):
        load_corpus("fce:")


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_builder_takes_the_archive_or_its_folder(tmp_path, kind):
    release = corpora.write_fce(tmp_path / "release")
    archive = shutil.make_archive(tmp_path / "downloads" / "fce", kind, release)
    assert rows(f"fce:{archive}") == rows(f"fce:{tmp_path / 'downloads'}") == rows(f"fce:{release}")


def test_an_archive_that_leaves_its_folder_is_refused(tmp_path):
    with tarfile.open(tmp_path / "fce.tar", "w") as archive:
        archive.add(write(tmp_path / "a.txt", "a"), "../a.txt")
    with pytest.raises(InputError, match="unsafe path"):
        load_corpus(f"fce:{tmp_path / 'fce.tar'}")


def test_a_zip_with_a_password_is_not_called_damaged(tmp_path):
    write(tmp_path / "release/WE_CHN_PTJ0_001_B1_1.txt", "Words.")
    path = Path(shutil.make_archive(tmp_path / "icnale", "zip", tmp_path / "release"))
    content = bytearray(path.read_bytes())
    content[content.index(b"PK\x01\x02") + 8] |= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="has a password"):
        load_corpus(f"icnale:{path}")


def test_a_zip_that_python_cannot_unpack_may_need_another_program(tmp_path):
    with pytest.raises(InputError, match="try another program"):
        load_corpus(f"reddit-l2:{write(tmp_path / 'reddit.zip', 'offsets that lead nowhere')}")
