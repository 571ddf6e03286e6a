import os

import pytest
import torch

from yoro_ros.cli.main import main
from yoro_ros.errors import YoroError
from yoro_ros.model.paper.checkpoint import authors_name, from_authors
from yoro_ros.model.paper.configs import YORO_BASE
from yoro_ros.model.weights import read_tensors
from yoro_ros.model.yoro import Yoro


@pytest.fixture
def zeros():
    with torch.device("meta"):
        shapes = Yoro(YORO_BASE).state_dict()
    return {authors_name(name): torch.zeros(()).expand(like.shape) for name, like in shapes.items()}


def test_a_real_lightning_file_opens_and_every_tensor_has_a_place(shared, manifest):
    weights = read_tensors(shared / "reference/skeleton.ckpt")
    assert weights.keys() == manifest["state_dict"].keys()
    unused_poolers = 2 * (768 * 768 + 768)
    parameters = sum(value.numel() for value in from_authors(weights, "skeleton").parameters())
    assert parameters == manifest["variants"]["standard"]["parameters"] - unused_poolers


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("transformer.cls_token", None, "lacks the tensor transformer.cls_token"),
        ("transformer.det_token", None, "lacks the tensor transformer.det_token"),
        ("patch_contrastive_align_projection_text.bias", None, "lacks the tensor patch_contr"),
        ("transformer.pos_embed", torch.zeros(1, 50, 768), r"pos_embed has shape \[1, 50, 768\]"),
        ("transformer.det_token", torch.zeros(5, 768), r"det_token has shape \[5, 768\]"),
        ("transformer.cls_token", torch.full((1, 1, 768), torch.nan), "cls_token is not finite"),
        ("transformer.blocks.12.norm1.bias", torch.zeros(768), "has the tensor transformer.bl"),
    ],
)
def test_a_wrong_tensor_is_named(zeros, name, value, complaint):
    weights = {key: tensor for key, tensor in {**zeros, name: value}.items() if tensor is not None}
    with pytest.raises(YoroError, match=complaint):
        from_authors(weights, "authors.ckpt")


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize(
    ("kind", "complaint"),
    [
        ("absent", "no file"),
        ("empty", "is damaged"),
        ("cut", "is damaged"),
        ("web page", "download it again"),
        ("list", "holds no state_dict"),
        ("code", "could run code"),
    ],
)
def test_a_bad_file_gets_one_line_and_writes_nothing(tmp_path, capsys, kind, complaint):
    path = tmp_path / "authors.ckpt"
    stored = {"list": [1], "code": {"state_dict": MakesFolder(tmp_path / "ran")}}
    torch.save(stored.get(kind, {"state_dict": {"a": torch.ones(999)}}), path)
    whole = path.read_bytes()
    path.write_bytes({"empty": b"", "cut": whole[:2000], "web page": b"<html>"}.get(kind, whole))
    if kind == "absent":
        path.unlink()
    assert main(["import", str(path), str(tmp_path / "model")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert complaint in line and str(path) in line
    assert set(tmp_path.iterdir()) <= {path}


def test_a_model_that_is_there_is_not_overwritten(tmp_path, capsys):
    (tmp_path / "config.json").write_text("mine")
    assert main(["import", "authors.ckpt", str(tmp_path)]) == 2
    assert "config.json exists" in capsys.readouterr().err
