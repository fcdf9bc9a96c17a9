import json
import shlex
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from bovw.data.folders.walking import walk
from bovw.data.layout import Ambiguous, Columns, Layout
from bovw.data.listing import list_images
from bovw.data.tables import records
from bovw.data.tables.folder_tables import FolderTables
from bovw.data.tables.label_tables import list_table
from bovw.data.tables.numbers import read_variables
from bovw.data.tables.table import read_table
from bovw.errors import InputError

IMAGES = ["train/a1.jpg", "train/b2.jpg", "train/c3.jpg", "train/d4.jpg"]
LABELS = ["cat", "cat", "ankle boot", "ankle boot"]


def create(root, images=(), tables=None):
    for name, text in (dict.fromkeys(images, "") | (tables or {})).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    return root


def read(root, text, images=IMAGES, name="labels.csv", folder=None, **columns):
    create(root, images, {name: text})
    return list_table(root / name, Layout(columns=Columns(**columns), images=folder), root / "cache")


def list_tables_in(root, layout):
    return FolderTables(root, walk(root), layout).listing()


def pairs(listing, root):
    return [(item.path.relative_to(root).as_posix(), item.label) for item in listing.items]


def triples(listing):
    return [(item.name, item.label, item.part) for item in listing.items]


def lines(header, row, labels=LABELS):
    rows = [row.format(id=name[6:8], label=labels[n], n=n, k=n // 2) for n, name in enumerate(IMAGES)]
    return "\n".join(filter(None, [header, *rows])) + "\n"


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id,breed", "{id},{label}"),
        ("id,animal", "{id},{label}"),
        ("breed;id", "{label};{id}"),
        ("path,label", "{id},{label}"),
        ("image,label", "{id}.JPG,{label}"),
        ("Dogs, 2024\n\nimage_id,label", "train/{id},{label}"),
        (",key,kind_id,kind,width", "{n},{id},{k},{label},6{k}"),
        ("key,sex,target", "{id},x{k},{label}"),
        ("id,mask,breed,note", "{id},{id}.png,{label},"),
        ("annotator,choice,id,image,lead_time", "1,{label},{n},/data/upload/3/8f1a2b3c-{id}.jpg,2.5"),
        ("image,label", "/data/local-files/?d=home%2Ftrain%2F{id}.jpg,{label}"),
        ("link,label", "https://example.org/x/{id}.jpg?Expires=1&Key=a/b,{label}"),
        ("path,label", "s3://bucket/{id}.jpg,{label}"),
        ("path,label", "C:\\Users\\Ann\\train\\{id}.jpg,{label}"),
        ("", "train/{id}.jpg,{label}"),
        ("", "{label}\t{id}.jpg"),
        ("", "{id},{label}"),
        ("", "{id}.jpg\t{label}\t{k}\t0\t6{k}\t63"),
        ("", "train/{id}.jpg {label}"),
        ("# image, class", "{id}   {label}"),
        ("path label", "train/{id}.jpg {label}"),
    ],
)
def test_forms_of_one_table(tmp_path, header, row):
    listing = read(tmp_path, lines(header, row), [*IMAGES, "test/e5.jpg", "masks/a1.png"])
    assert pairs(listing, tmp_path) == list(zip(IMAGES, LABELS, strict=True))
    assert "train/" in listing.reading[0]


def test_a_list_may_have_spaces_in_its_paths_and_a_class_called_like_a_title(tmp_path):
    names = ["my set/a (1).jpg", "my set/b.jpg"]
    listing = read(tmp_path, "my set/a (1).jpg file\nmy set/b.jpg 1\n", names, "list.txt")
    assert pairs(listing, tmp_path) == [(names[0], "file"), (names[1], "1")]


def test_ids_that_lost_their_zeros_and_a_table_in_a_folder_of_its_own(tmp_path):
    names = ["images/007.png", "images/010.png"]
    listing = read(tmp_path, "id,kind\n7,a\n10.0,b\n", names, "meta/l.csv")
    assert pairs(listing, tmp_path) == [(names[0], "a"), (names[1], "b")]


def test_a_name_in_two_folders_needs_the_setting_that_is_printed(tmp_path):
    images = [*IMAGES, *(name.replace("train", "big ones") for name in IMAGES)]
    text = lines("id,breed", "{id},{label}")
    with pytest.raises(Ambiguous) as error:
        read(tmp_path, text, images)
    assert [shlex.split(line)[0] for line in str(error.value).splitlines()[1:]] == [
        "dataset.images=big ones",
        "dataset.images=train",
    ]
    assert [name for name, _ in pairs(read(tmp_path, text, folder="big ones"), tmp_path)] == images[4:]
    assert [name for name, _ in pairs(read(tmp_path, text, name="train.csv"), tmp_path)] == IMAGES
    with pytest.raises(InputError, match=r"no folder.*big ones, train"):
        read(tmp_path, text, folder="trian")


def test_a_name_in_two_folders_is_settled_by_the_other_rows_or_the_label(tmp_path):
    listing = read(tmp_path / "a", lines("id,breed", "{id},{label}"), [*IMAGES, "other/a1.jpg"])
    assert [name for name, _ in pairs(listing, tmp_path / "a")] == IMAGES
    listing = read(tmp_path / "b", "file,label\n1.jpg,x\n1.jpg,y\n", ["x/1.jpg", "y/1.jpg"])
    assert pairs(listing, tmp_path / "b") == [("x/1.jpg", "x"), ("y/1.jpg", "y")]


def test_an_id_is_neither_its_mask_nor_a_copy_further_down(tmp_path):
    create(tmp_path, ["x/small/a.jpg", "x/small/b.jpg"])
    for name in "ab":
        Image.effect_noise((32, 32), 50).save(tmp_path / f"x/{name}.jpg")
        Image.new("L", (32, 32)).save(tmp_path / f"x/{name}.png")
    assert pairs(read(tmp_path, "id,label\na,0\nb,1", []), tmp_path) == [("x/a.jpg", "0"), ("x/b.jpg", "1")]


def test_a_missing_image_does_not_take_another_rows_file(tmp_path):
    listing = read(tmp_path, "path,label\n/gone/test/a1.jpg,x\n/gone/train/a1.jpg,y\n")
    assert {item.label: item.path.exists() for item in listing.items} == {"x": False, "y": True}
    with pytest.raises(InputError, match="only one file fits"):
        read(tmp_path, "path,label\n/gone/p/a1.jpg,x\n/gone/q/a1.jpg,y\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,breed,sex\na1,x,m\nb2,x,f\nc3,y,m\nd4,y,f", r"(?s)columns.label=breed.*columns.label=sex"),
        ("left,right,label\na1,c3,x\nb2,d4,y", r"(?s)columns.path=left.*columns.path=right"),
        ("image,key,label\nno.jpg,a1,x\nnor.jpg,b2,y", "None of the images.*columns.path=key"),
        ("id,label\nq,x\nr,y", "No column .* names images.*dataset.images"),
        ("id,patient\na1,x\nb2,x", r"(?s)no column of labels.*columns.label=patient"),
        ("id,label\na1,x\nq,y\nr,y", "Only 1 of the 3"),
        ("a1.jpg,x\nb2.jpg,y\nc3.jpg,x,y", "line 3 has 3 cells"),
        ("file,a,b" + "\na1.jpg,1,0" * 9 + "\nb2.jpg,0,l", "line 11: 'l' under 'b' is not 0 or 1"),
        ("file,a,b\na1.jpg,1,0\nb2.jpg,1,1", r"'a' and 'b' \(line 3\).*columns.label=a"),
    ],
)
def test_doubt_is_named_with_its_settings(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_settings_outrank_titles(tmp_path):
    text = "image,key,label,kind,patient,site,set,use\n?,a1,q,x,1,n,A,train\n?,b2,q,y,1,s,B,dev\n"
    listing = read(tmp_path, text, path="key", label="kind", group="site", split="use")
    assert [(i.name, i.label, i.group, i.part) for i in listing.items] == [
        ("train/a1.jpg", "x", "n", "train"),
        ("train/b2.jpg", "y", "s", "val"),
    ]
    with pytest.raises(InputError, match="Did you mean 'kind'"):
        read(tmp_path, text, path="key", label="knid", split="none")


def test_none_says_that_there_are_no_groups(tmp_path):
    text = "id,label,patient\na1,x,1\nb2,y,1\nc3,x,2\nd4,y,2\n"
    assert [item.group for item in read(tmp_path, text).items] == list("1122")
    assert {item.group for item in read(tmp_path, text, group="none").items} == {None}


def test_a_split_under_another_title_is_used_unless_the_titles_are_the_documented_ones(tmp_path):
    rows = "\ntrain/a1.jpg,x,train\ntrain/b2.jpg,y,test\n"
    assert [item.part for item in read(tmp_path, "id,kind,usage" + rows).items] == ["train", "test"]
    listing = read(tmp_path, "path,label,usage" + rows)
    assert {item.part for item in listing.items} == {None} and "columns.split=usage" in listing.reading[1]


def test_a_yes_or_no_split(tmp_path):
    listing = read(tmp_path, "id,kind,is_valid\na1,x,False\nb2,y,True\n")
    assert [(item.label, item.part) for item in listing.items] == [("x", "train"), ("y", "val")]


def test_a_class_called_target_is_one_of_the_one_hot_columns(tmp_path):
    listing = read(tmp_path, "id,target,decoy\na1,1,0\nb2,0,1\n")
    assert [item.label for item in listing.items] == ["target", "decoy"]
    listing = read(tmp_path, "id,target,blurred\na1,1,1\nb2,0,1\n")
    assert [item.label for item in listing.items] == ["1", "0"]


def test_one_hot_columns(tmp_path):
    text = "image,MEL,NV,Unlabeled\na1,1.0,0.0,0\nb2,0.0,1.0,0\nc3,0,0,1\n"
    listing = read(tmp_path, text)
    assert pairs(listing, tmp_path) == [(IMAGES[0], "MEL"), (IMAGES[1], "NV")] and listing.ignored == ("c3",)
    assert [item.label for item in read(tmp_path, text, label="NV").items] == ["0.0", "1.0", "0"]


def labelled(tmp_path, labels, title="label"):
    names = [f"{row}.png" for row in range(len(labels))]
    rows = [f"{name}\t{label}" for name, label in zip(names, labels, strict=True)]
    return read(tmp_path, "\n".join([f"path\t{title}", *rows]), names)


@pytest.mark.parametrize(
    "cell",
    ["cat dog", "dog,cat", "cat|fish", "cat; dog", "ankle boot cat", "['a', 'b']", '{"choices": ["a","b"]}'],
)
def test_several_labels_in_a_cell_are_named(tmp_path, cell):
    with pytest.raises(InputError, match=r"several labels in 1 .*\(line 5\)"):
        labelled(tmp_path, ["cat", "dog", "ankle boot", cell])


def test_tags_that_never_stand_alone_are_several_labels(tmp_path):
    with pytest.raises(InputError, match="several labels"):
        labelled(tmp_path, ["a b", "a c", "a b c", "b c"], "labels")


@pytest.mark.parametrize(
    "labels",
    [
        ["oak", "oak tree", "ankle boot", "boot"],
        ["tench, Tinca tinca", "bora bora", "bora", "T-shirt/top", "salt & pepper", "salt"],
        [f"{colour} {fruit}" for colour in ("red", "green", "pale") for fruit in ("apple", "pear", "plum")],
        ["orange", "juice", "orange juice", *"abcdefgh"],
    ],
)
def test_a_class_may_have_several_words(tmp_path, labels):
    assert {item.label for item in labelled(tmp_path, labels).items} == set(labels)


def test_json_lines(tmp_path):
    rows = [{"image": {"path": "a1.jpg"}, "label": [0]}, {"label": 1, "image": {"path": "b2.jpg"}}, {}]
    listing = read(tmp_path, "\n".join(map(json.dumps, rows)), name="m.jsonl")
    assert pairs(listing, tmp_path) == [(IMAGES[0], "0"), (IMAGES[1], "1")]
    with pytest.raises(InputError, match="line 2 is not a JSON object"):
        read(tmp_path, '{"file": "a1.jpg", "label": 1}\n[1]', name="m.jsonl")
    with pytest.raises(InputError, match="several labels"):
        read(tmp_path, '{"file": "a1.jpg", "label": [1, 2]}', name="m.jsonl")


def test_a_workbook(tmp_path):
    create(tmp_path, ["x/0012.png", "x/0013.png"])
    rows = [["My labels"], [], ["ID", "Class"], [12, 1.0, "a remark"], [13, "01"]]
    path = workbook(tmp_path / "l.xlsx", About=[["made", "today"]], Data=rows)
    listing = list_table(path, Layout(), tmp_path)
    assert pairs(listing, tmp_path) == [("x/0012.png", "1"), ("x/0013.png", "01")]
    assert "'Data' was read, and not 'About'" in listing.reading[1]


def test_a_workbooks_numbers_have_no_doubtful_mark(tmp_path):
    path = workbook(tmp_path / "n.xlsx", Data=[["x", "y"], [1.234, "1,5"], [2.345, "2,5"], [1e-7, 3]])
    data = read_variables(read_table(path, [["y"]]), ["y"])
    assert data.x.ravel().tolist() == [1.234, 2.345, 1e-7] and data.y.ravel().tolist() == [1.5, 2.5, 3]


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_CELLS", "cells"), ("MAX_WORKBOOK_BYTES", "unpacks past")]
)
def test_a_workbooks_limits(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(records, limit, 3)
    with pytest.raises(InputError, match=message):
        read_table(workbook(tmp_path / "n.xlsx", Data=[["x", "y"], [1, 2]]), [])


PARTED = [("test/1.jpg", "b", "test"), ("train/1.jpg", "a", "train"), ("train/2.jpg", "b", "train")]


@pytest.mark.parametrize(
    "tables",
    [
        {
            "train/_classes.csv": "filename, a, b\n1.jpg, 1, 0\n2.jpg, 0, 1",
            "test/_classes.csv": "filename, a, b\n1.jpg, 0, 1",
            "README.dataset.txt": "Cats and dogs",
        },
        {
            "train/metadata.jsonl": '{"file_name": "1.jpg", "label": "a"}\n'
            '{"file_name": "2.jpg", "label": "b"}',
            "test/metadata.jsonl": '{"file_name": "1.jpg", "label": "b"}',
        },
        {"metadata.csv": "file_name,label\ntrain/1.jpg,a\ntrain/2.jpg,b\ntest/1.jpg,b"},
        {
            "train.csv": "id,kind\n1,a\n2,b",
            "test.csv": "id,kind\n1,b",
            "sample_submission.csv": "id,kind\n1,a",
        },
        {"labels.csv": "id,label,split\n1,a,train\n2,b,train\n1,b,test"},
        {
            "lists/train_list.txt": "train/1.jpg a\ntrain/2.jpg b",
            "lists/test_list.txt": "test/1.jpg b",
            "lists/classes.txt": "a\nb",
        },
    ],
    ids=lambda tables: next(iter(tables)),
)
def test_a_folder_with_tables(tmp_path, tables):
    create(tmp_path / "set", [name for name, _, _ in PARTED], tables)
    assert triples(list_tables_in(tmp_path / "set", Layout())) == PARTED
    assert triples(list_tables_in(tmp_path, Layout())) == [(f"set/{name}", *rest) for name, *rest in PARTED]


@pytest.mark.parametrize("test", ["id,sex\n1,m\n3,m", "id,kind\n1,0\n3,0", "id,kind\n1,\n3,"])
def test_a_test_table_without_labels_is_left_out_aloud(tmp_path, test):
    images = ["train_images/1.jpg", "train_images/2.jpg", "test_images/1.jpg", "test_images/3.jpg"]
    listing = list_tables_in(
        create(tmp_path, images, {"train.csv": "id,kind\n1,0\n2,1", "test.csv": test}), Layout()
    )
    assert triples(listing) == [(images[0], "0", None), (images[1], "1", None)]
    assert [name for name, _ in listing.left_out] == images[2:] and "Not used: test.csv" in listing.reading[
        -1
    ]


def test_tables_in_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for name, _, _ in PARTED:
            archive.writestr(name, "")
        archive.writestr("train.csv", "id,kind\n1,a\n2,b")
        archive.writestr("test.csv", "id,kind\n1,b")
    assert triples(list_images(tmp_path / "set.zip", tmp_path / "cache")) == PARTED


def test_a_table_for_the_part_that_has_no_class_folders(tmp_path):
    images = ["test/images/t.jpg", "train/n1/images/1.jpg", "train/n2/images/2.jpg", "val/images/v.jpg"]
    tables = {
        "val/val_annotations.txt": "v.jpg\tn2\t0\t0\t63\t63\n",
        "train/n1/n1_boxes.txt": "1.jpg\t0\t0\t6\t6\n",
    }
    listing = list_tables_in(create(tmp_path, images, tables), Layout())
    assert triples(listing) == [
        (images[1], "n1", "train"),
        (images[2], "n2", "train"),
        (images[3], "n2", "val"),
    ]
    assert [name for name, _ in listing.left_out] == images[:1]


def test_class_folders_outrank_a_table_unless_a_setting_asks_for_it(tmp_path):
    images = ["bus/1.jpg", "car/2.jpg", "train/3.jpg"]
    create(tmp_path, images, {"weather.csv": "id,sky\n1,grey\n2,blue\n3,grey"})
    assert list_tables_in(tmp_path, Layout()) is None
    listing = list_tables_in(tmp_path, Layout(columns=Columns(label="sky")))
    assert triples(listing) == [
        (images[0], "grey", None),
        (images[1], "blue", None),
        (images[2], "grey", None),
    ]


def test_a_label_column_that_cuts_across_the_folders_is_a_question(tmp_path):
    images = ["ann/1.jpg", "ann/2.jpg", "bob/3.jpg", "bob/4.jpg"]
    create(tmp_path, images, {"l.csv": "id,label\n1,0\n2,0\n3,1\n4,1"})
    assert list_tables_in(tmp_path, Layout()) is None
    create(tmp_path, images, {"l.csv": "id,label\n1,0\n2,1\n3,0\n4,1"})
    with pytest.raises(Ambiguous, match=r"(?s)dataset.columns.label=label.*dataset.level=1"):
        list_tables_in(tmp_path, Layout())
    assert list_tables_in(tmp_path, Layout(level=1)) is None


def test_instalments_are_no_classes(tmp_path):
    create(tmp_path, ["ham_part_1/1.jpg", "ham_part_2/2.jpg"], {"meta.csv": "id,dx\n1,a\n2,b"})
    assert [item.label for item in list_tables_in(tmp_path, Layout()).items] == ["a", "b"]


def test_groups_reach_across_the_parts_tables(tmp_path):
    tables = {"train.csv": "id,label,patient\n1,a,p\n2,b,q\n3,a,r", "test.csv": "patient,id,label\nq,4,a"}
    create(tmp_path, [f"images/{number}.jpg" for number in "1234"], tables)
    assert [item.group for item in list_tables_in(tmp_path, Layout()).items] == list("pqrq")


def test_tables_that_disagree_are_named(tmp_path):
    create(tmp_path, IMAGES, {"ann.csv": "id,label\na1,x\nb2,y", "bob.csv": "id,label\na1,y\nb2,y"})
    with pytest.raises(Ambiguous, match=r"(?s)dataset.path=\S*ann.csv.*dataset.path=\S*bob.csv"):
        list_tables_in(tmp_path, Layout())


TOKENS = [
    *',,;\t  |\n\n\n"#{}[]:?%/\\01é',
    "a1",
    "b2.jpg",
    "train",
    "path",
    "label",
    "split",
    "group",
    '{"file":',
]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(TOKENS), max_size=30).map("".join), st.sampled_from(["csv", "txt", "jsonl"]))
def test_any_text_is_read_or_refused(tmp_path_factory, text, suffix):
    root = create(tmp_path_factory.getbasetemp() / "any_text" / suffix / "set", IMAGES, {f"l.{suffix}": text})
    try:
        list_tables_in(root, Layout())
        listing = list_table(root / f"l.{suffix}", Layout(), root)
    except InputError:
        return
    assert all(item.label for item in listing.items) and any(item.path.is_file() for item in listing.items)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_a_damaged_workbook_is_read_or_refused(tmp_path_factory, data):
    path = workbook(tmp_path_factory.getbasetemp() / "damaged.xlsx", Data=[["x", "y"], [1, "a"]])
    with zipfile.ZipFile(path) as archive:
        members = {name: bytearray(archive.read(name)) for name in archive.namelist()}
    member = members[data.draw(st.sampled_from(["xl/workbook.xml", "xl/worksheets/sheet1.xml"]))]
    member[data.draw(st.integers(0, len(member) - 1))] = data.draw(st.sampled_from(b'<>"09Az '))
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, bytes(content))
    try:
        table = read_table(path, [["y"]])
    except InputError as error:
        assert "damaged.xlsx" in str(error)
    else:
        assert all(len(row) == len(table.header) for row in table.rows)
