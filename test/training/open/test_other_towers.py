"""The manual's command for a model on another checkpoint, from end to end."""

import subprocess
import sys
from pathlib import Path

import pytest
import skimage.data

from yoro_ros import Grounder
from yoro_ros.model.config import PRESETS
from yoro_ros.model.folder import load_model

from ...model.open.seeded import seeded_checkpoint
from .photographs import write_data

TOOL = Path(__file__).parents[3] / "tools/make_default_model.py"


@pytest.mark.long
def test_one_command_makes_and_calibrates_a_model_on_owlv2(tmp_path):
    seeded_checkpoint(tmp_path / "owlv2", "Owlv2", patch=16, grid=18)
    write_data(tmp_path, held_out=8, others=2)
    command = "written.jsonl instances.json out --towers owlv2 --set steps=20 batch_size=4"
    quick = "precision=fp32 tensorboard=false validations=1 distil.objects=8"
    subprocess.run(
        [sys.executable, TOOL, *command.split(), *quick.split()], cwd=tmp_path, check=True
    )

    model, shipped = load_model(tmp_path / "out"), load_model("yoro-open", released=True).config
    stem, calibration = model.stem, model.config.calibration
    assert (stem.backbone.family, stem.backbone.side, stem.backbone.embedding) == ("owlv2", 288, 32)
    assert all(up.abs().max() > 0 for key, up in stem.adapter.up.items() if "qkv-weight" in key)
    names = (f"{look} name" for look in (*PRESETS, "thorough"))
    for kind in (*names, "landmark", "relation", "colour", "remembered", "map"):
        assert calibration[kind] != shipped.calibration[kind]

    # These towers see nothing, and the calibrated scores have learned to say so.
    for preset in PRESETS:
        (answer,) = Grounder(model, preset=preset).ground(skimage.data.coffee(), ["the cup"])
        assert 0 <= answer.score < 0.05 and not answer.found
