"""The manual's command for a model on another checkpoint, from end to end."""

import json
import subprocess
import sys
from itertools import count, islice
from pathlib import Path

import pytest
import skimage.data
from PIL import Image

from yoro_ros import Grounder
from yoro_ros.datasets import Sample
from yoro_ros.model.config import PRESETS
from yoro_ros.model.folder import load_model
from yoro_ros.training.open.cached_dataset import is_held_out

from ...model.open.seeded import seeded_checkpoint

TOOL = Path(__file__).parents[3] / "tools/make_default_model.py"
PHOTOGRAPHS = {
    "coffee": {
        "cup": [170, 17, 241, 288],
        "plate": [75, 70, 405, 320],
        "spoon": [325, 65, 100, 260],
    },
    "astronaut": {
        "person": [20, 15, 345, 497],
        "helmet": [278, 342, 228, 170],
        "flag": [0, 0, 95, 512],
    },
}


def write_data(folder):
    """Each photograph under several names, most of them held out."""

    def names(held):
        every = (Sample(Path(f"{number}.png"), "", None) for number in count())
        return (one.image.name for one in every if is_held_out(one, 10) == held)

    kinds = [name for things in PHOTOGRAPHS.values() for name in things]
    categories = [{"id": number, "name": name} for number, name in enumerate(kinds)]
    coco, rows = {"images": [], "annotations": [], "categories": categories}, []
    for number, file in enumerate([*islice(names(True), 12), *islice(names(False), 2)]):
        photograph, things = list(PHOTOGRAPHS.items())[number % 2]
        Image.fromarray(getattr(skimage.data, photograph)()).save(folder / file)
        coco["images"].append({"id": number, "file_name": file})
        for name, box in things.items():
            given = {"image_id": number, "category_id": kinds.index(name), "bbox": box}
            coco["annotations"].append(given)
            rows.append({"image": file, "text": f"the {name}", "bbox": box})
            rows.append({"image": file, "text": f"the {name} in the photograph", "bbox": box})
    (folder / "instances.json").write_text(json.dumps(coco))
    (folder / "written.jsonl").write_text("\n".join(map(json.dumps, rows)))


@pytest.mark.long
def test_one_command_makes_and_calibrates_a_model_on_owlv2(tmp_path):
    seeded_checkpoint(tmp_path / "owlv2", "Owlv2", patch=16, grid=18)
    write_data(tmp_path)
    command = "written.jsonl instances.json out --towers owlv2 --set steps=20 batch_size=4"
    quick = "precision=fp32 tensorboard=false validations=1 distil.objects=8"
    subprocess.run(
        [sys.executable, TOOL, *command.split(), *quick.split()], cwd=tmp_path, check=True
    )

    model, shipped = load_model(tmp_path / "out"), load_model("yoro-open", released=True).config
    stem, calibration = model.stem, model.config.calibration
    assert (stem.backbone.family, stem.backbone.side, stem.backbone.embedding) == ("owlv2", 288, 32)
    assert all(up.abs().max() > 0 for key, up in stem.adapter.up.items() if "qkv-weight" in key)
    for look in (*PRESETS, "thorough"):
        assert calibration[f"{look} name"] != shipped.calibration[f"{look} name"]

    # These towers see nothing, and the calibrated scores have learned to say so.
    for preset in PRESETS:
        (answer,) = Grounder(model, preset=preset).ground(skimage.data.coffee(), ["the cup"])
        assert 0 <= answer.score < 0.05 and not answer.found
