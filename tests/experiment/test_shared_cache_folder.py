"""A cache in a folder that also holds the user's files removes only what bovw wrote."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from bovw.cli.main import main
from bovw.data.unpacking.archives import unpack
from bovw.data.unpacking.seals import seal_of
from bovw.execution.cache import Cache, key_of
from bovw.files import partial_beside
from lab import lab as lab

HEX = "0123456789abcdef" * 2


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def plant(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        np.savez(file, mine=np.arange(3))
    os.utime(path, (0, 0))


@pytest.fixture
def archive(lab):
    return Path(shutil.make_archive("photos", "zip", lab.data))


def test_the_users_files_outlast_every_way_of_pruning(lab, archive):
    for name in (
        "datasets/scene15/scene_categories.zip",
        f"datasets/{HEX[:24]}/a.jpg",
        f"datasets/caltech101/{HEX[:24]}",
        "datasets/.partial-download/a.jpg",
        f"datasets/.partial-{HEX}/a.jpg",
        f"stages/{HEX}.npz",
        f"stages/vocabulary/{HEX}.npz",
        f"stages/vocabulary/weights-{HEX}.npz",
        f"stages/audit/{HEX}/.partial-{HEX}.npz",
    ):
        plant(lab.cache / name)
    mine = files(lab.cache)
    lab.run(f"dataset.path={archive}", "cache.max_gb=0")
    lab.run()
    assert files(lab.cache).items() > mine.items()
    assert main(["cache", f"cache.dir={lab.cache}", "--prune", "--clear", "--datasets"]) == 0
    assert files(lab.cache) == mine


@pytest.mark.parametrize("name", ["train/class0/00.png", "train/class0/added.png"])
def test_an_unpacked_folder_that_the_user_has_worked_in_is_kept(lab, archive, name, capsys):
    folder = unpack(archive, lab.cache / "datasets")
    plant(folder / name)
    before = files(folder)
    assert main(["cache", f"cache.dir={lab.cache}", "--datasets"]) == 0
    assert f"Kept {folder}" in capsys.readouterr().out
    assert files(folder) == before


@pytest.mark.parametrize("changed", [False, True])
def test_a_folder_without_a_seal_is_compared_with_its_archive_when_next_used(lab, archive, changed):
    cache = Cache(lab.cache)
    folder = unpack(archive, cache.datasets)
    seal_of(folder).unlink()
    if changed:
        plant(folder / "notes.npz")
    assert cache.remove_datasets() == 0
    assert unpack(archive, cache.datasets) == folder
    cache.remove_datasets()
    assert folder.exists() == changed


def test_the_default_cache_gives_up_folders_without_a_seal(lab, archive, monkeypatch):
    monkeypatch.setattr("bovw.execution.cache.default_cache_dir", lambda: lab.cache)
    seal_of(unpack(archive, lab.cache / "datasets")).unlink()
    assert main(["cache", "--datasets"]) == 0
    assert not files(lab.cache)


def test_abandoned_work_and_entries_that_are_cut_short_are_removed(tmp_path):
    cache = Cache(tmp_path)
    cache.put("stage", key_of(1), (None, {"values": np.zeros(100)}))
    (entry,) = files(tmp_path)
    os.truncate(entry, 100)
    plant(partial_beside(entry))
    plant(partial_beside(cache.datasets / HEX[:24]) / "a.jpg")
    cache.prune(0)
    cache.remove_datasets()
    assert not files(tmp_path)
