import io
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from bovw.data.listing import list_images
from bovw.data.unpacking import archives
from bovw.data.unpacking.seals import seal_of
from bovw.errors import InputError

FILES = {"set/Öl/猫.png": np.random.default_rng(0).bytes(3000), "set/b/1.png": b"one"}


def pack(path, files, links=()):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as zipped:
            for name, content in files.items():
                zipped.writestr(name, content)
        return path
    with tarfile.open(path, "w:" + path.suffix[1:].replace("tar", "")) as tar:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
        for name, kind, target in links:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = kind, target
            tar.addfile(info)
    return path


def contents(archive):
    return {item.name: item.path.read_bytes() for item in list_images(archive, archive.parent / "un").items}


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz", "a.tar.bz2", "a.tar.xz"])
def test_an_archive_gives_its_files(tmp_path, name):
    assert contents(pack(tmp_path / name, FILES)) == FILES


def test_content_decides_whether_to_unpack_again(tmp_path):
    archive = pack(tmp_path / "a.zip", FILES)
    with ThreadPoolExecutor(4) as pool:
        (folder,) = set(pool.map(archives.unpack, [archive] * 4, [tmp_path / "un"] * 4))
    assert set((tmp_path / "un").iterdir()) == {folder, seal_of(folder)}
    assert archives.unpack(archive.rename(tmp_path / "b.zip"), tmp_path / "un") == folder
    assert contents(pack(tmp_path / "b.zip", {"c/1.png": b"new"})) == {"c/1.png": b"new"}


def test_zip_names_from_windows_and_macos(tmp_path):
    archive = pack(tmp_path / "a.zip", {"a\\1.png": b"1", "XXl/2.png": b"2"})
    archive.write_bytes(archive.read_bytes().replace(b"XXl", "Öl".encode()))
    assert contents(archive) == {"a/1.png": b"1", "Öl/2.png": b"2"}


@pytest.mark.parametrize("name", ["a.zip", "a.tar"])
def test_a_member_for_the_top_folder_is_no_file(tmp_path, name):
    if name == "a.zip":
        archive = pack(tmp_path / name, {"./": b"", **FILES})
    else:
        archive = pack(tmp_path / name, FILES, [("./", tarfile.DIRTYPE, "")])
    assert contents(archive) == FILES


def test_a_hard_link_becomes_a_file(tmp_path):
    archive = pack(tmp_path / "a.tar", FILES, [("set/b/2.png", tarfile.LNKTYPE, "set/b/1.png")])
    assert contents(archive)["set/b/2.png"] == b"one"


@pytest.mark.parametrize("suffix", [".zip", ".tar"])
@pytest.mark.parametrize("name", ["../../out.png", "a/../../../out.png", "..\\..\\out.png", "{}/out.png"])
def test_nothing_is_written_outside(tmp_path, suffix, name):
    archive = pack(tmp_path / f"a{suffix}", {**FILES, name.format(tmp_path): b"x"})
    with pytest.raises(InputError, match="outside its folder"):
        contents(archive)
    assert not list(tmp_path.rglob("*.png"))


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE])
def test_links_out_of_the_archive_are_refused(tmp_path, kind):
    with pytest.raises(InputError, match="a link or a device"):
        contents(pack(tmp_path / "a.tar", FILES, [("set/c", kind, str(tmp_path))]))


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
@pytest.mark.parametrize(("limit", "value"), [("MAX_UNPACKED_BYTES", 3002), ("MAX_MEMBERS", 1)])
def test_limits(tmp_path, monkeypatch, name, limit, value):
    monkeypatch.setattr(archives, limit, value)
    with pytest.raises(InputError, match="past the limit"):
        contents(pack(tmp_path / name, FILES))


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz", "a.tar.xz"])
@pytest.mark.parametrize("damage", [lambda b: b[:2000], lambda b: b[:2000] + b"oops" + b[2004:]])
def test_damage_is_named_and_leaves_nothing(tmp_path, name, damage):
    archive = pack(tmp_path / name, FILES)
    archive.write_bytes(damage(archive.read_bytes()))
    with pytest.raises(InputError, match="Cannot unpack"):
        contents(archive)
    assert not list(tmp_path.glob("un/*"))
