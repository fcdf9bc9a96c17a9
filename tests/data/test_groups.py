import pytest

from bovw.data.listing import list_images
from bovw.data.splitting.stratified import numbered
from bovw.files import write_csv

PAIRS = [f"S{row // 2}" for row in range(12)]


def listed(folder, **columns):
    """Twelve images, six of each class."""
    names = [f"{row:02}.png" for row in range(12)]
    for name in names:
        (folder / name).touch()
    rows = zip(names, "aaaaaabbbbbb", *columns.values(), strict=True)
    write_csv(folder / "labels.csv", ["path", "label", *columns], rows)
    return list_images(folder / "labels.csv", folder)


@pytest.mark.parametrize(
    "title",
    [
        "patient_id",
        "lesion_id",
        "PatientID",
        "Patient No.",
        "subject",
        "video",
        "StudyInstanceUID",
        "tile_id",
        "wellID",
    ],
)
def test_a_column_of_sources_is_the_group_and_is_named(tmp_path, title):
    listing = listed(tmp_path, **{title: PAIRS})
    assert [item.group for item in listing.items] == PAIRS
    assert repr(title) in listing.notes[0]


@pytest.mark.parametrize(
    ("title", "values"),
    [
        ("age", PAIRS),
        ("valid", PAIRS),
        ("species_id", PAIRS),
        ("image_id", range(12)),
        ("patient_id", range(12)),
        ("patient_id", [""] * 12),
        ("annotator_id", [*range(6)] * 2),
        ("camera_id", "xxxyyyzzzwww"),
    ],
)
def test_other_columns_are_no_groups(tmp_path, title, values):
    listing = listed(tmp_path, **{title: values})
    assert {item.group for item in listing.items} == {None} and not listing.notes


def test_a_column_that_is_the_label_by_another_name_is_passed_over_aloud(tmp_path):
    listing = listed(tmp_path, person_id="111111222222")
    assert {item.group for item in listing.items} == {None}
    assert "one value per class" in listing.notes[0]


def test_a_patient_may_have_several_labels(tmp_path):
    assert [item.group for item in listed(tmp_path, patient="xyzxyzxyzxyz").items] == list("xyz" * 4)


def test_several_columns_chain_and_placeholders_join_nothing(tmp_path):
    patients = ["1", "1", "NA", "unknown", "2", "2", "3", "3", "4", "", "NA", "unknown"]
    lesions = ["7", "8", "8", "1", "9", "10", "11", "11", "12", "12", "2", "2"]
    groups = [item.group for item in listed(tmp_path, patient_id=patients, lesion_id=lesions).items]
    assert numbered(groups).tolist() == [0, 0, 0, 1, 2, 2, 3, 3, 4, 4, 5, 5]


def test_a_group_column_outranks_the_others(tmp_path):
    listing = listed(tmp_path, patient_id=PAIRS, group="123456123456")
    assert [item.group for item in listing.items] == list("123456123456")
    assert "'group'" in listing.notes[0]


@pytest.mark.parametrize("values", [[""] * 12, "cccccctttttt", "ctctctctctct"])
def test_an_empty_group_or_a_studys_arm_does_not_hide_the_patients(tmp_path, values):
    assert [item.group for item in listed(tmp_path, patient_id=PAIRS, Group=values).items] == PAIRS


def test_a_table_beside_class_folders_gives_groups_and_parts_but_no_labels(tmp_path):
    names = [f"{'ab'[row // 6]}/{row:02}.png" for row in range(12)]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    parts = ["train", "train", "train", "train", "test", "test"] * 2
    rows = zip(names, "000000111111", PAIRS, parts, strict=True)
    write_csv(tmp_path / "metadata.csv", ["path", "label", "patient_id", "split"], rows)
    listing = list_images(tmp_path, tmp_path)
    found = [(item.label, item.group, item.part) for item in listing.items]
    assert found == list(zip("aaaaaabbbbbb", PAIRS, parts, strict=True))
    assert "come from metadata.csv" in listing.reading[-1] and not listing.ignored


def test_tables_named_after_parts_split_the_class_folders_beside_them(tmp_path):
    names = [f"{'ab'[row % 2]}/{row}.png" for row in range(8)]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    for part, own in (("train", names[:6]), ("test", names[6:])):
        write_csv(tmp_path / f"{part}.csv", ["path", "label"], [(name, name[0]) for name in own])
    assert [item.name for item in list_images(tmp_path, tmp_path).items if item.part == "test"] == names[6:]
