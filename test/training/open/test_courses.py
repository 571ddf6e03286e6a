import dataclasses

import pytest
import skimage.data
import torch
from PIL import Image

from yoro_ros import Grounder, YoroError
from yoro_ros.model.folder import load_model
from yoro_ros.scene.boxes import iou
from yoro_ros.training.datasets import Sample
from yoro_ros.training.datasets.manifest import write_manifest
from yoro_ros.training.open.distil import DistilCourse
from yoro_ros.training.recipe import load_recipe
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


def test_teaching_gives_a_thing_a_new_name_and_keeps_the_rest(tmp_path):
    queries = ["the widget", "the cup", "the zebra"]
    before = Grounder.load(backend="eager").ground(skimage.data.coffee(), queries)
    assert iou(before[0].box, SAUCER) < 0.5 or not before[0].found

    overrides = ["steps=60", "batch_size=6", "open.views=[balanced]", "open.keep_of_start=0"]
    recipe = recipe_on_coffee(tmp_path, "teach", overrides)
    train(recipe)
    taught = Grounder.load(recipe.out, backend="eager")
    widget, cup, zebra = taught.ground(skimage.data.coffee(), queries)
    assert min(iou(widget.box, SAUCER), iou(cup.box, CUP)) > 0.5
    assert [widget.found, cup.found, zebra.found] == [True, True, False]
    assert taught.model.config == load_model("yoro-open").config


def test_training_from_scratch_writes_a_calibrated_model(tmp_path):
    overrides = ["steps=40", "batch_size=6", "precision=fp32", "average_decay=null"]
    overrides += ["open.views=[balanced]", f"open.cache={tmp_path / 'cache'}"]
    recipe = recipe_on_coffee(tmp_path, "open", overrides)
    metrics = train(recipe)
    assert (metrics["accuracy_written"], metrics["absent_refused"]) == (1, 1)
    config = load_model(recipe.out).config
    assert config.threshold == metrics["threshold"]
    assert config.head["calibration"] != [1, 0]


def test_distillation_brings_the_student_nearer_the_teacher(tmp_path):
    overrides = ["precision=fp32", "distil.teacher_side=352", "distil.sides=[192]"]
    recipe = recipe_on_coffee(tmp_path, "open-distil", [*overrides, "distil.cache=null"])
    torch.manual_seed(0)
    course = DistilCourse(recipe, torch.device("cpu"))
    optimiser = torch.optim.Adam(course.model.stem.adapter.parameters(), 3e-4)
    batch, losses = course.batch([0], seed=0), []
    for _ in range(6):
        loss = sum(course.losses(batch).values())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < 0.7 * losses[0]


def test_a_benchmark_split_is_never_trained_on(tmp_path):
    with pytest.raises(YoroError, match="no training rows"):
        train(recipe_on_coffee(tmp_path, "teach", [], split="testA"))
