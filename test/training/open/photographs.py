"""A small dataset of scikit-image's photographs, with model-labelled boxes and sentences."""

import json
from itertools import count, islice
from pathlib import Path

import skimage.data
from PIL import Image

from yoro_ros.datasets import Sample
from yoro_ros.training.open.cached_dataset import is_held_out

BOXES = {
    "coffee": {
        "cup": [170, 17, 241, 288],
        "spoon": [325, 65, 100, 260],
        "saucer": [75, 70, 405, 320],
        "dining table": [0, 0, 600, 400],
    },
    "astronaut": {
        "person": [20, 15, 345, 497],
        "helmet": [278, 342, 228, 170],
        "flag": [0, 0, 95, 512],
    },
}
SENTENCES = {
    "cup": ["the cup on the saucer", "the cup next to the spoon"],
    "saucer": ["the red saucer"],
    "person": ["the woman to the left of the helmet", "the woman next to the flag"],
    "helmet": ["the black helmet"],
}


def write_data(folder, held_out, others=0):
    """`written.jsonl` and `instances.json`, about each photograph under several names."""

    def names(held):
        every = (Sample(Path(f"{number}.png"), "", None) for number in count())
        return (one.image.name for one in every if is_held_out(one, 10) == held)

    kinds = [*(name for things in BOXES.values() for name in things), "laptop", "bicycle"]
    categories = [{"id": number, "name": name} for number, name in enumerate(kinds)]
    coco, rows = {"images": [], "annotations": [], "categories": categories}, []
    for number, file in enumerate([*islice(names(True), held_out), *islice(names(False), others)]):
        photograph, things = list(BOXES.items())[number % 2]
        Image.fromarray(getattr(skimage.data, photograph)()).save(folder / file, compress_level=1)
        coco["images"].append({"id": number, "file_name": file})
        for name, box in things.items():
            given = {"image_id": number, "category_id": kinds.index(name), "bbox": box}
            coco["annotations"].append(given)
            rows += [{"image": file, "text": text, "bbox": box} for text in SENTENCES.get(name, [])]
        rows += [{"image": file, "text": name, "bboxes": []} for name in kinds[-2:]]
    (folder / "instances.json").write_text(json.dumps(coco))
    (folder / "written.jsonl").write_text("\n".join(map(json.dumps, rows)))
