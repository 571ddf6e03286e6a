import dataclasses

import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image

from yoro_ros import Grounder, YoroError
from yoro_ros.datasets import Sample
from yoro_ros.datasets.manifest import write_manifest
from yoro_ros.geometry.boxes import iou
from yoro_ros.model.folder import load_model, own_weights, save_model
from yoro_ros.training.open.distil import DistilTask
from yoro_ros.training.open.start import starting_model
from yoro_ros.training.recipe_files import load_recipe
from yoro_ros.training.trainer import train

CUP, SAUCER = (170, 17, 411, 305), (75, 70, 480, 390)
QUICK = ["tensorboard=false", "validations=1"]


def recipe_on_coffee(folder, name, overrides, split=""):
    image = folder / "coffee.png"
    Image.fromarray(skimage.data.coffee()).save(image)
    boxes = {"the widget": SAUCER, "the cup": CUP, "the zebra": None}
    samples = [Sample(image, text, box, split=split) for text, box in boxes.items()]
    write_manifest(folder / "rows.jsonl", samples)
    recipe = load_recipe(name, QUICK + overrides)
    return dataclasses.replace(recipe, data=(folder / "rows.jsonl",), out=folder / "out")


def forgotten(model):
    """The share of queries about other photographs whose answer is no longer the shipped one."""
    shipped, lost = Grounder.load(backend="eager"), []
    pair = np.hstack([skimage.data.astronaut()[:, :400]] * 2)
    for rgb, texts in [
        (skimage.data.astronaut(), ["the woman", "the helmet", "her face", "the flag", "a zebra"]),
        (skimage.data.stereo_motorcycle()[0], ["the motorcycle", "the front wheel", "the cup"]),
        (pair, ["the left woman", "woman on the right", "the right face", "the widget"]),
    ]:
        for old, new in zip(shipped.ground(rgb, texts), model.ground(rgb, texts), strict=True):
            lost.append(old.found != new.found or (old.found and iou(old.box, new.box) < 0.5))
    return np.mean(lost)


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    overrides = ["steps=60", "batch_size=6", "open.views=balanced"]
    train(recipe := recipe_on_coffee(tmp_path_factory.mktemp("taught"), "teach", overrides))
    return Grounder.load(recipe.out, backend="eager")


@pytest.mark.long
def test_teaching_gives_a_thing_a_new_name(taught):
    queries = ["the widget", "the cup", "the zebra"]
    before = Grounder.load(backend="eager").ground(skimage.data.coffee(), queries)
    assert iou(before[0].box, SAUCER) < 0.5 or not before[0].found
    widget, cup, zebra = taught.ground(skimage.data.coffee(), queries)
    assert min(iou(widget.box, SAUCER), iou(cup.box, CUP)) > 0.5
    assert [widget.found, cup.found, zebra.found] == [True, True, False]
    assert taught.model.config == load_model("yoro-open").config


@pytest.mark.long
def test_teaching_keeps_the_rest(taught):
    assert forgotten(taught) < 0.1


@pytest.mark.long
def test_that_measure_shows_the_forgetting_of_a_reckless_run(tmp_path):
    reckless = ["learning_rate=0.02", "open.keep_of_start=0", "open.views=balanced"]
    train(recipe := recipe_on_coffee(tmp_path, "teach", ["steps=30", "batch_size=6", *reckless]))
    assert forgotten(Grounder.load(recipe.out, backend="eager")) > 0.2


@pytest.mark.long
def test_training_from_scratch_writes_a_calibrated_model(tmp_path):
    overrides = ["steps=40", "batch_size=6", "precision=fp32", "average_decay=null"]
    overrides += ["open.views=[balanced]", f"open.cache={tmp_path / 'cache'}"]
    recipe = recipe_on_coffee(tmp_path, "open", overrides)
    metrics = train(recipe)
    assert (metrics["accuracy_written"], metrics["absent_refused"]) == (1, 1)
    config = load_model(recipe.out).config
    assert config.threshold == metrics["threshold"]
    assert config.head["calibration"] != [1, 0]


@pytest.mark.long
def test_distillation_brings_the_student_nearer_the_teacher(tmp_path):
    overrides = ["precision=fp32", "distil.teacher_side=352", "distil.sides=[192]"]
    recipe = recipe_on_coffee(tmp_path, "open-distil", [*overrides, "distil.cache=null"])
    torch.manual_seed(0)
    task = DistilTask(recipe, torch.device("cpu"))
    optimiser = torch.optim.Adam(task.model.stem.adapter.parameters(), 3e-4)
    batch, losses = task.batch([0], seed=0), []
    for _ in range(6):
        loss = sum(task.losses(batch).values())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < 0.7 * losses[0]


def refining(folder, *overrides):
    small = ["start=null", "precision=fp32", "distil.teacher_side=352", "distil.sides=[192]"]
    return recipe_on_coffee(folder, "open-refine", [*small, "distil.cache=null", *overrides])


@pytest.mark.long
def test_refining_saves_the_pruned_tower_that_it_trained(tmp_path):
    recipe = refining(tmp_path, "distil.frozen_layers=10")
    task = DistilTask(recipe, torch.device("cpu"))
    adapter, batch = task.model.stem.adapter, task.batch([0], seed=0)
    optimiser = torch.optim.Adam(adapter.parameters(), 1e-3)
    sum(task.losses(batch).values()).backward()
    optimiser.step()
    moved = {key for key, up in adapter.up.items() if up.grad is not None and "blocks" in key}
    assert {key.split("-")[2] for key in moved} == {"10", "11"}

    save_model(task.model, tmp_path / "saved")
    trained, loaded = task.model.stem.image_tower, load_model(tmp_path / "saved").stem.image_tower
    kept = sum(mlp.fc1.out_features for mlp in loaded.mlps())
    assert kept == pytest.approx(0.75 * 12 * 3072, rel=0.02)
    inputs = (batch["pixels"].permute(0, 3, 1, 2).float(), *loaded.layout(192))
    torch.testing.assert_close(loaded(*inputs), trained(*inputs), atol=2e-3, rtol=1e-3)

    task.save(recipe.out, {})
    torch.manual_seed(1)  # Pruning anew would now keep other neurons.
    resumed = DistilTask(recipe, torch.device("cpu"))
    assert torch.equal(resumed.model.stem.pruning.kept, task.model.stem.pruning.kept)


@pytest.mark.long
def test_the_teachers_boxes_follow_their_photograph_into_a_mirror(tmp_path):
    recipe = refining(tmp_path, "distil.prune=0", "distil.max_crop=0", "distil.sides=[192,352]")
    task = DistilTask(recipe, torch.device("cpu"))
    batches = {(batch := task.batch([0], seed))["mirror"]: batch for seed in range(6)}
    plain, mirrored = (task._detections(batches[way])[1].boxes[0] for way in (False, True))
    saucer = torch.tensor([0.46, 0.575, 0.675, 0.8])
    assert (plain[:8] - saucer).abs().amax(1).min() < 0.1
    torch.testing.assert_close(mirrored[:, 0], 1 - plain[:, 0])


def test_a_benchmark_split_is_never_trained_on(tmp_path):
    with pytest.raises(YoroError, match="no training rows"):
        train(recipe_on_coffee(tmp_path, "teach", [], split="testA"))


@pytest.mark.parametrize(
    ("name", "keys", "plain"),
    [
        ("teach", ["start=yoro-open-1"], True),
        ("teach", ["start=yoro-open-1", "open.plain=false"], False),
        ("yoro-open", [], False),
        ("open", ["open.adapter_from=yoro-open-1"], True),
        ("open", ["open.adapter_from=null"], False),
    ],
)
def test_a_model_is_as_plain_as_what_it_comes_from_unless_the_recipe_says(name, keys, plain):
    recipe = load_recipe(name, keys)
    model = starting_model(recipe.start, recipe.settings)
    assert model.stem.input_size((640, 480)) == ((352, 352) if plain else (416, 320))
    assert model.stem.parses_queries != plain
    if recipe.start:
        stored = load_model(recipe.start, released=True)
        torch.testing.assert_close(own_weights(model), own_weights(stored), atol=0, rtol=0)
