"""What is stored under an image's digest was computed from the bytes that have it."""

import pytest

from bovw.data.audit import digest_file
from bovw.errors import InputError
from bovw.execution.pictures import ImageFile, Pictures
from bovw.experiment import feasibility
from bovw.imaging.reading.decoding import UnreadableImage
from bovw.imaging.reading.pixels import PixelSettings
from lab import model_arrays, outcome


@pytest.mark.parametrize(
    ("compute", "part", "how"),
    [
        ("local", "train", "has changed"),
        ("local", "test", "has changed"),
        ("local", "test", "has gone"),
        ("dask", "train", "has changed"),
        ("dask", "train", "has gone"),
    ],
)
def test_files_that_change_after_their_audit_end_the_run_and_leave_the_cache_sound(lab, compute, part, how):
    lab.run("dataset.max_size=48")  # The audit is stored, so the next run decodes only after it.
    originals = {path: path.read_bytes() for path in (lab.data / part / "class0").iterdir()}
    check_feasible = feasibility.check_feasible

    def meddle(*given):
        for path in originals:
            path.unlink()
            if how == "has changed":
                path.write_bytes((lab.data / part / "class1" / path.name).read_bytes())
        return check_feasible(*given)

    with (
        pytest.MonkeyPatch.context() as patch,
        pytest.raises(InputError, match=rf"class0.*png {how}") as caught,
    ):
        patch.setattr(feasibility, "check_feasible", meddle)
        lab.run(f"compute={compute}")
    assert not isinstance(caught.value, UnreadableImage)
    for path, content in originals.items():
        path.write_bytes(content)
    after, clean = lab.run(), lab.run("cache.dir=other")
    assert outcome(after.folder) == outcome(clean.folder)
    assert model_arrays(after.folder) == model_arrays(clean.folder)


def test_a_damaged_file_is_named(tmp_path):
    (path := tmp_path / "notes.png").write_text("No picture.")
    with pytest.raises(UnreadableImage, match=r"notes\.png"):
        Pictures()(ImageFile(path, digest_file(path)), 64, PixelSettings())
