import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros.cli.main import main
from yoro_ros.datasets import Sample, load_samples, require_images
from yoro_ros.datasets.manifest import write_manifest
from yoro_ros.errors import YoroError

ROW = {"image": "photos/a.jpg", "text": "the café cup", "bbox": [10, 20, 30, 40]}
LINE = json.dumps(ROW, ensure_ascii=False)

eighths = st.integers(1, 8000).map(lambda n: n / 8)
boxes = st.builds(lambda x, y, w, h: (x + 2, y, x + 2 + w, y + h), *[eighths] * 4)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5), st.lists
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("manifests")


@given(st.text(min_size=1).filter(str.strip), st.none() | boxes, boxes)
def test_what_is_written_is_read_back(folder, text, box, other):
    others = (other,) if box else ()
    sample = Sample(folder / "b c.jpg", text, box, ((0, 1),), "set", "val", "spatial", others)
    write_manifest(folder / "sub/out.jsonl", [sample, sample])
    assert load_samples(folder / "sub/out.jsonl") == [sample, sample]


@given(st.sampled_from([*ROW, "also", "tokens_positive", "split"]), anything)
def test_any_value_gives_a_usable_sample_or_names_the_line(folder, key, value):
    path = folder / "any.jsonl"
    path.write_text(f"{json.dumps(ROW)}\n{json.dumps(ROW | {key: value})}\n")
    try:
        sample = load_samples(path)[1]
    except YoroError as error:
        assert "any.jsonl:2: " in str(error)
    else:
        assert sample.text.strip() and (sample.box is None or sample.box[0] < sample.box[2])


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{LINE}\r\n",
        f"\n  {LINE}  \n\n",
        LINE.replace("/", "\\\\"),
        LINE.replace("10, 20", "1e1, 20.0"),
        json.dumps(ROW | {"note": ["other keys are allowed"]}),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "m.JSONL").write_bytes(text.encode())
    expected = Sample(tmp_path / "photos/a.jpg", "the café cup", (10, 20, 40, 60))
    assert load_samples(tmp_path / "m.JSONL") == [expected]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n", "holds no samples"),
        (LINE.encode("latin-1"), "save it as UTF-8"),
        (b"\n" + LINE[:-4].encode(), "m.jsonl:2: not JSON"),
        (LINE.replace("bbox", "box").encode(), '"bbox" is missing'),
        (json.dumps(ROW | {"bbox": [0, 0, 0, 0]}).encode(), "no area"),
        (json.dumps(ROW | {"bbox": [0.5, 0.5, 0.2, 0.3]}).encode(), "write them in pixels"),
        (json.dumps(ROW | {"text": "x" * 1001}).encode(), "shorten it"),
        (json.dumps(ROW | {"struck_out": "true"}).encode(), "true or false"),
    ],
)
def test_a_mistake_names_its_cause(tmp_path, content, cause):
    (tmp_path / "m.jsonl").write_bytes(content)
    with pytest.raises(YoroError, match=cause):
        load_samples(tmp_path / "m.jsonl")


def test_missing_images_are_counted_once_each(tmp_path):
    (tmp_path / "a.jpg").touch()
    samples = [Sample(tmp_path / f"{name}.jpg", "cup", None) for name in "abbca"]
    with pytest.raises(YoroError, match="2 of 3 images are missing, such as .*b.jpg"):
        require_images(samples)


def test_convert_keeps_row_order_and_needs_no_images(tmp_path, capsys):
    source, out = tmp_path / "flickr_val.pth", tmp_path / "out/val.jsonl"
    source.write_bytes(pickle.dumps([(f"{n}.jpg", [n, 2, 30, 40], "cup") for n in (9, 1, 5)]))
    assert main(["convert", str(source), str(out), "--images", str(tmp_path / "photos")]) == 0
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    assert [(row["image"], row["bbox"]) for row in rows] == [
        (f"../photos/{n}.jpg", [n, 2, 30 - n, 38]) for n in (9, 1, 5)
    ]
    assert "3 rows" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("source", "out"), [("a.jsonl", "a.jsonl"), ("bad.jsonl", "a.jsonl"), ("a.jsonl", "b.json")]
)
def test_convert_never_damages_a_file(tmp_path, monkeypatch, source, out):
    monkeypatch.chdir(tmp_path)
    files = {"a.jsonl": json.dumps(ROW), "bad.jsonl": json.dumps(ROW) + "\n{", "b.json": "{}"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert main(["convert", source, out]) == 2
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("huge.jsonl", ":1: the line has over 50 million"),
        ("huge.json", "2,500 MB"),
        ("refs(unc).p", "2,500 MB"),
    ],
)
def test_three_gibibytes_without_a_line_end_are_refused_unread(tmp_path, name, cause):
    with (tmp_path / name).open("wb") as sparse:
        sparse.truncate(3 * 2**30)
    with pytest.raises(YoroError, match=cause):
        load_samples(tmp_path / name)
