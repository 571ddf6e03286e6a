"""Equal type hashes prove that the stand-in talks to the real vision_msgs 4.x."""

import json
import sys
from pathlib import Path

import pytest

HASHES = {
    "Detection2DArray": "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
    "Detection3DArray": "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018",
}


@pytest.mark.parametrize("name", HASHES)
def test_the_stand_in_has_the_real_type_hash(name):
    if not Path(sys.prefix, ".vision_msgs").exists():
        pytest.skip("needs the stand-in that make setup builds")
    description = json.loads(Path(sys.prefix, f"share/vision_msgs/msg/{name}.json").read_text())
    hashes = {entry["type_name"]: entry["hash_string"] for entry in description["type_hashes"]}
    assert hashes[f"vision_msgs/msg/{name}"] == f"RIHS01_{HASHES[name]}"
