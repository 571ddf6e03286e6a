"""That the models learn: narrow on generated scenes, and at full size on a few photographs."""

import json
import os
import subprocess
import sys

import pytest
import torch
from PIL import Image

from tools import scenes
from yoro_ros import Grounder
from yoro_ros.cli.main import main
from yoro_ros.datasets import Sample
from yoro_ros.datasets.manifest import write_manifest
from yoro_ros.geometry.boxes import iou
from yoro_ros.image.images import read_image

# Model-labelled. Each photograph has two rows, so the image alone does not give the answer.
PHOTOGRAPHS = {
    "coffee": {"the cup": (170, 15, 412, 305), "the spoon": (322, 65, 428, 328)},
    "astronaut": {"her face": (172, 62, 280, 180), "the helmet": (275, 340, 512, 512)},
    "chelsea": {"the left eye": (135, 85, 210, 148), "the nose": (228, 220, 298, 268)},
}


@pytest.mark.long
def test_a_narrow_model_learns_colour_shape_and_position(tmp_path, capsys):
    """The short form of tools/scenes.py. A scene has three objects, so chance is a third."""
    scenes.generate(tmp_path, train=1000, unseen=60)
    arguments = scenes.train_arguments(tmp_path, tmp_path / "out", "validations=1")
    assert main([*arguments, "tensorboard=false", "precision=fp32"]) == 0
    metrics = json.loads(capsys.readouterr().out)
    for kind in scenes.KINDS:
        assert metrics[f"test-{kind}/accuracy"] > 0.8, metrics
    assert metrics["test-shuffled/accuracy"] < 0.42


def yoro(arguments):
    """In a new process, as Accelerate keeps one precision for the life of a process."""
    command = [sys.executable, "-m", "yoro_ros.cli.main", *arguments]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_mixed_precision_learns_and_resumes(tmp_path, precision):
    scenes.generate(tmp_path, train=1000, unseen=60)
    overrides = [f"precision={precision}", "workers=2", "tensorboard=false"]
    arguments = scenes.train_arguments(tmp_path, tmp_path / "out", *overrides)
    metrics = yoro(arguments)
    assert min(metrics[f"test-{kind}/accuracy"] for kind in scenes.KINDS) > 0.7, metrics
    assert yoro([*arguments, "--resume"]) == pytest.approx(metrics, abs=0.02)


@pytest.mark.skipif(not os.environ.get("YORO_FULL_SIZE"), reason="slow: set YORO_FULL_SIZE=1")
@pytest.mark.parametrize("recipe", ["yoro-base", "pseudo-q"])
def test_a_full_size_model_fits_a_few_photographs(recipe, tmp_path):
    from skimage import data

    samples = []
    for name, boxes in PHOTOGRAPHS.items():
        Image.fromarray(getattr(data, name)()).save(tmp_path / f"{name}.png")
        samples += [Sample(tmp_path / f"{name}.png", text, box) for text, box in boxes.items()]
    write_manifest(tmp_path / "photographs.jsonl", samples)

    overrides = ["steps=400", "batch_size=6", "validations=2", "workers=0", "tensorboard=false"]
    overrides += ["paper.vilt=null", "paper.dropout=0", "clip_norm=1"]
    # As in the scenes recipe: under the usual weights a short run boxes both things and guesses.
    overrides += ["paper.l1_weight=1", "paper.giou_weight=0.4"]
    if not torch.cuda.is_available():  # every weight, but fewer steps and patches
        overrides += ["steps=180", "paper.shape.short_side=96", "paper.shape.long_side=160"]
    where = [f"--data={tmp_path}/photographs.jsonl", f"--out={tmp_path}/out"]
    metrics = yoro(["train", recipe, *where, "--set", *overrides])
    print(recipe, "on", "a GPU" if torch.cuda.is_available() else "the CPU", metrics)

    grounder = Grounder.load(tmp_path / "out", backend="eager")
    for sample in samples:
        (answer,) = grounder.ground(read_image(sample.image), [sample.text])
        assert iou(answer.box, sample.box) > 0.7, sample
