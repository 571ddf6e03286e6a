import dataclasses
import json

import numpy as np
import pytest
import torch
from PIL import Image

from tools import scenes
from yoro_ros import Grounder
from yoro_ros.cli.main import main
from yoro_ros.datasets import Sample, load_samples
from yoro_ros.datasets.load import BENCHMARK_FILES, PRETRAINING_FILES
from yoro_ros.errors import YoroError
from yoro_ros.geometry.boxes import iou
from yoro_ros.image.images import read_image
from yoro_ros.model.folder import load_model, save_model
from yoro_ros.model.paper.configs import YORO_BASE
from yoro_ros.model.yoro import Yoro
from yoro_ros.training.paper.labels import make_batch, positive_patches, positive_tokens
from yoro_ros.training.paper.model import starting_model
from yoro_ros.training.paper.settings import PaperSettings, Shape
from yoro_ros.training.paper.splits import Splits, read_whole
from yoro_ros.training.paper.task import PaperTask
from yoro_ros.training.recipe_files import load_recipe

from ...model.paper.narrow import narrow_model

STEM = narrow_model("patch").stem


def task_on(folder, *overrides, overlays=()):
    where = [f"data={folder}/scenes.jsonl", f"paper.vocabulary={folder}"]
    return PaperTask(load_recipe("scenes", [*where, *overrides], overlays), torch.device("cpu"))


def test_each_patch_is_labelled_from_its_own_cell():
    covering = torch.tensor([[[40.0, 0, 112, 47]]])  # of the top row: 3/4, all, and just half
    assert positive_patches(covering, (128, 64), 32).nonzero()[:, 1].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("text", "spans", "marked"),
    [
        ("the red cup", [(3, 7)], [2]),
        ("the red cup", [(5, 9), (0, 1)], [1, 2, 3]),
        ("the red cup", [], [1, 2, 3]),
        ("red " * 50 + "cup", [(148, 203)], [38]),
        ("red " * 50 + "cup", [(200, 203)], list(range(1, 39))),
    ],
)
def test_words_are_marked_after_truncation(text, spans, marked):
    assert np.flatnonzero(positive_tokens(STEM.words.encode(text), spans)).tolist() == marked


def test_a_batch_of_unlike_images_with_no_box_one_and_two(tmp_path):
    Image.new("RGB", (300, 200), "white").save(tmp_path / "wide.png")
    Image.new("RGB", (100, 150), "white").save(tmp_path / "tall.png")
    rows = [
        Sample(tmp_path / "wide.png", "cup", (200, 100, 310, 200)),
        Sample(tmp_path / "tall.png", "the cup", (0, 0, 50, 50), others=((50, 100, 100, 150),)),
        Sample(tmp_path / "tall.png", "spoon", None),
    ]
    batch = make_batch(rows, STEM)
    assert batch["sizes"] == [(96, 64), (64, 96), (64, 96)]
    assert batch["targets"][0, 0].tolist() == pytest.approx([5 / 6, 0.75, 1 / 3, 0.5])
    assert batch["present"].tolist() == [[True, False], [True, True], [False, False]]
    assert batch["positive_patches"].nonzero().tolist() == [[0, 5], [1, 0], [1, 7]]


@pytest.mark.parametrize("ablation", ["scenes", *scenes.ABLATIONS])
def test_every_weight_of_every_variant_gets_a_gradient(few_scenes, ablation):
    task = task_on(few_scenes, overlays=[ablation])
    losses = task.losses(task.batch(range(8), 0))
    assert len(losses) == {"no-alignment": 3, "no-patch-text": 4}.get(ablation, 6)
    sum(losses.values()).backward()
    for name, parameter in task.model.named_parameters():
        assert not parameter.numel() or parameter.grad.abs().max() > 0, name


@pytest.mark.parametrize("variant", ["kl", "contrastive"])
def test_the_counts_make_parts_add_up_to_the_whole(few_scenes, variant):
    task = task_on(few_scenes, f"paper.patch_text={variant}")
    rows = task.splits.train
    rows[0] = dataclasses.replace(rows[0], box=None)
    rows[1] = dataclasses.replace(rows[1], others=((0, 0, 40, 40),))
    whole, *parts = (task.batch(rows, 0) for rows in (range(9), range(2), range(2, 9)))

    def total(batch, name):
        return task.losses(batch)[name] * task.counts(batch).get(name, len(batch["ids"]))

    for name in task.losses(whole):
        torch.testing.assert_close(sum(total(part, name) for part in parts), total(whole, name))


def test_the_same_tensors_are_decayed_as_in_the_authors_code():
    with torch.device("meta"):
        axes = [value.ndim for value in Yoro(YORO_BASE).parameters()]
    unused_poolers = 2
    assert (len(axes) - axes.count(1), axes.count(1)) == (68 - unused_poolers, 112 - unused_poolers)


def test_fine_tuning_keeps_all_of_the_start(tmp_path):
    source = narrow_model("patch")
    source.config.head["patch_alignment"], source.head.patch_alignment = False, None
    save_model(source, tmp_path)
    weights = starting_model(str(tmp_path), PaperSettings()).state_dict()
    assert all(torch.equal(weights.pop(name), w) for name, w in source.state_dict().items())
    assert {name.split(".")[1] for name in weights} == {"patch_alignment"}
    with pytest.raises(YoroError, match="det_token has shape"):
        starting_model(str(tmp_path), PaperSettings(shape=Shape(detection_tokens=10)))


def test_whole_images_are_held_out_where_no_row_is_for_validation(tmp_path):
    splits = Splits([Sample(tmp_path / f"{row % 40}.png", "cup", None) for row in range(120)])
    splits.hold_out(0.1)
    assert (len(splits.train), len(splits.validation)) == (108, 12)
    assert not {row.image for row in splits.train} & {row.image for row in splits.validation}


def test_pre_training_drops_texts_of_over_forty_tokens(tmp_path):
    rows = [Sample(tmp_path, "cup " * words, None) for words in (1, 38, 39)]
    assert read_whole(rows, STEM.words) == rows[:2]


@pytest.mark.parametrize(
    ("split", "complaint"),
    [("train", "2 of 2 images are missing"), ("val", "for val or test"), ("fold1", "'fold1'")],
)
def test_unusable_data_is_refused_before_anything_is_written(tmp_path, capsys, split, complaint):
    rows = [{"image": name, "text": "cup", "bbox": [0, 0, 5, 5], "split": split} for name in "ab"]
    (tmp_path / "scenes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert main(scenes.train_arguments(tmp_path, tmp_path / "out")) == 2
    assert complaint in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_pseudo_q_trains_with_curves_and_pictures_and_is_served(few_scenes, tmp_path, capsys):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    save_model(narrow_model("pseudo-q"), tmp_path / "start")
    data, out = few_scenes / "scenes.jsonl", tmp_path / "out"
    overrides = [f"start={tmp_path}/start", "steps=4", "batch_size=4", "workers=0", "validations=2"]
    overrides += ["precision=fp32", "learning_rate=0.01"]
    assert main(["train", "pseudo-q", f"--data={data}", f"--out={out}", "--set", *overrides]) == 0
    metrics = json.loads(capsys.readouterr().out)

    grounder, rows = Grounder.load(out, backend="eager"), load_samples(data, split="val")
    served = [grounder.ground(read_image(row.image), [row.text])[0].box for row in rows]
    assert iou(served, [row.box for row in rows]).mean() == pytest.approx(metrics["mean_iou"], 1e-3)

    before, after = (load_model(folder).stem.image_tower for folder in (tmp_path / "start", out))
    assert torch.equal(before.backbone.conv1.weight, after.backbone.conv1.weight)
    assert not torch.equal(before.projection.weight, after.projection.weight)
    events = EventAccumulator(str(out / "training")).Reload()
    assert [event.step for event in events.Scalars("loss/giou")] == [2, 4]
    assert events.Images("examples/0")[0].width == 48


def write_mdetr(folder, name, rows):
    """Each row is an image's id and a caption; the images go where COCO and Flickr unpack."""
    flickr = "flickr" in name
    images, annotations = [], []
    for index, (image_id, caption) in enumerate(rows):
        file_name = f"{image_id}.jpg" if flickr else f"COCO_train2014_{image_id:012d}.jpg"
        photographs = folder / ("flickr30k-images" if flickr else "train2014")
        photographs.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (64, 48), "red").save(photographs / file_name)
        image = {"id": index, "file_name": file_name, "caption": caption, "data_source": "coco"}
        image |= {"width": 64, "height": 48, "dataset_name": "flickr" if flickr else "refcoco"}
        images.append(image)
        annotations.append({"image_id": index, "bbox": [8, 8, 32, 32], "tokens_positive": [[0, 3]]})
    (folder / "OpenSource").mkdir(exist_ok=True)
    document = {"images": images, "annotations": annotations}
    (folder / "OpenSource" / name).write_text(json.dumps(document))


def test_one_command_pre_trains_fine_tunes_and_scores(few_scenes, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in PRETRAINING_FILES:
        leaked = [] if "flickr" in name else [(2, "red ring")]
        write_mdetr(tmp_path / "datasets", name, [(1, "red one"), (1, "red " * 39), *leaked])
    for name in BENCHMARK_FILES:
        write_mdetr(tmp_path / "datasets", name, [(2, "red cross")])
    (tmp_path / "tiny.yaml").write_text(
        "steps: 2\nbatch_size: 2\nworkers: 0\ntensorboard: no\nprecision: fp32\npaper:\n"
        f"  vilt: null\n  held_out: []\n  vocabulary: {few_scenes}\n"
        "  shape: {width: 24, layers: 1, mlp_width: 24, short_side: 64}\n"
    )
    assert main(["train", "refcoco", "--with", "tiny.yaml", "--with", "ten-tokens"]) == 0
    metrics = json.loads(capsys.readouterr().out)
    assert {"accuracy", "testA/accuracy", "testB/accuracy"} <= metrics.keys()
    assert load_model(metrics["model"]).stem.config.detection_tokens == 10
    first = tmp_path / "runs/pretrain-tiny-ten-tokens"
    assert "on 5 rows" in (first / "README.md").read_text()  # no long text, and no test image
    assert f"start: runs/{first.name}" in (tmp_path / metrics["model"] / "README.md").read_text()
