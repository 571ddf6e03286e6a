"""`yoro import`, then the model, against the outputs of the authors' code on seeded weights."""

import zlib

import numpy as np
import PIL.Image
import pytest
import torch

from yoro_ros import Grounder
from yoro_ros.cli.main import main
from yoro_ros.datasets import Sample
from yoro_ros.engines.preprocess import resize
from yoro_ros.model.folder import load_model
from yoro_ros.model.paper.checkpoint import from_authors
from yoro_ros.training.paper.labels import make_batch
from yoro_ros.training.paper.objective import encode, paper_losses
from yoro_ros.training.paper.settings import PaperSettings

CASES = range(8)


@pytest.fixture(scope="module")
def folder(seeded_weights, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("import")
    torch.save({"state_dict": seeded_weights()}, scratch / "authors.ckpt")
    assert main(["import", str(scratch / "authors.ckpt"), str(scratch / "model")]) == 0
    (scratch / "authors.ckpt").unlink()
    yield scratch / "model"
    (scratch / "model/model.safetensors").unlink()


@pytest.fixture(scope="module")
def model(folder):
    return load_model(folder).requires_grad_(False)


@pytest.fixture(scope="module")
def grounder(folder):
    return Grounder.load(folder, backend="eager")


@pytest.fixture(scope="module")
def arrays(shared):
    return np.load(shared / "reference/arrays.npz")


@pytest.fixture(scope="module")
def batch_of(shared, reference, model, tmp_path_factory):
    def sample(case):
        file = tmp_path_factory.mktemp("case") / "photograph.png"
        PIL.Image.fromarray(photograph(shared, case)).save(file)
        x, y, width, height = case["target_xywh_px"]
        box = (x, y, x + width, y + height)
        return Sample(file, case["text"], box, case["tokens_positive"])

    samples = {case["name"]: sample(case) for case in reference["cases"]}
    return lambda *names: make_batch([samples[name] for name in names], model.stem)


def assert_outputs(prediction, row, expected, logits, reference):
    tolerance = reference["about"]["tolerance"]
    scores = 1 - prediction.logits[row].softmax(-1)[:, -1]
    for actual, wanted, kind in (
        (prediction.boxes[row], expected["boxes_cxcywh"], "boxes"),
        (scores, expected["scores"], "scores"),
        (prediction.logits[row], logits, "logits_and_features"),
    ):
        np.testing.assert_allclose(actual.detach(), wanted, rtol=0, atol=tolerance[kind])


def photograph(shared, case):
    """As the reference reads it: transparency is dropped, where `read_image` shows white."""
    return np.array(PIL.Image.open(shared / "reference" / case["image"]).convert("RGB"))


@pytest.mark.parametrize("index", CASES)
def test_every_stage_matches(index, shared, reference, arrays, model, batch_of):
    case = reference["cases"][index]
    name, batch = case["name"], batch_of(case["name"])
    pixels = resize(photograph(shared, case), model.stem, "balanced")
    assert zlib.crc32(np.ascontiguousarray(pixels)) == case["resized_rgb_uint8_crc32"]
    ids, mask = model.stem.tokenize([case["text"]])
    assert ids[0].tolist() == case["token_ids"]
    np.testing.assert_allclose(batch["targets"][0, 0], case["target_cxcywh"], atol=1e-6)
    kept = [token for token in case["positive_tokens"] if token < case["num_real_tokens"] - 1]
    assert batch["positive_tokens"][0].nonzero()[:, 0].tolist() == kept

    prediction, _, tokens = model(*encode(model, {**batch, "ids": ids, "text_mask": mask}))
    np.testing.assert_allclose(
        tokens.x[0, :, :8], arrays[f"{name}.input_embeddings_first8"], rtol=0, atol=2e-4
    )
    assert_outputs(prediction, 0, case, arrays[f"{name}.logits"], reference)


@pytest.mark.parametrize("index", CASES)
def test_the_grounder_gives_the_same_answer(index, shared, reference, grounder):
    case, tolerance = reference["cases"][index], reference["about"]["tolerance"]
    (answer,) = grounder.ground(photograph(shared, case), [case["text"]])
    clipped = np.clip(case["box_xyxy_original_px"], 0, case["original_wh"] * 2)
    assert answer.box == pytest.approx(clipped, abs=tolerance["pixels"])
    assert answer.score == pytest.approx(case["selected_score"], abs=tolerance["scores"])


@pytest.mark.parametrize("index", [0, 1])
def test_padding_in_a_batch_changes_nothing(index, reference, arrays, model, batch_of):
    expected = reference["batches"][index]
    prediction, _, _ = model(*encode(model, batch_of(*expected["members"])))
    for row, name in enumerate(expected["members"]):
        logits = arrays[f"{expected['name']}.{name}.logits"]
        assert_outputs(prediction, row, expected["outputs"][row], logits, reference)


@pytest.mark.parametrize("variant", ["contrastive", "kl"])
def test_the_training_objective_is_the_references_given_its_labels(
    variant, reference, model, batch_of, monkeypatch
):
    """On a padded batch. The reference lets text padding into its losses, and scrambles labels."""
    expected = reference["batches"][1]
    batch = dict(batch_of(*expected["members"]))
    cases = {case["name"]: case for case in reference["cases"]}
    ids, mask = model.stem.tokenize([cases[name]["text"] for name in expected["members"]])
    features = encode(model, {**batch, "ids": ids, "text_mask": mask})
    monkeypatch.setattr("yoro_ros.training.paper.objective.encode", lambda *_: features)

    real_patches = features[1][0][:, 1:-5]
    batch["positive_patches"] = torch.zeros_like(real_patches)
    for row, own_indices in enumerate(expected["positive_patches_reference"]):
        batch["positive_patches"][row, real_patches[row].nonzero()[own_indices, 0]] = True
    batch["text_mask"] = torch.ones_like(mask)
    marks = batch["positive_tokens"]
    batch["positive_tokens"] = torch.nn.functional.pad(marks, (0, 40 - marks.shape[1]))

    total = sum(paper_losses(model, batch, PaperSettings(patch_text=variant)).values())
    logged = expected["losses"][f"{variant}_variant"]["logged_loss"]
    assert total.item() == pytest.approx(logged, abs=reference["about"]["tolerance"]["losses"])


@pytest.mark.parametrize("variant", ["copsref_11", "no_patch_alignment"])
def test_the_other_variants(variant, seeded_weights, reference, arrays, batch_of):
    model = from_authors(seeded_weights(variant), variant)
    prediction, _, _ = model(*encode(model, batch_of("portrait")))
    if variant == "copsref_11":
        assert_outputs(prediction, 0, reference[variant], arrays["copsref_11.logits"], reference)
    else:
        assert model.head.patch_alignment is None
        assert_outputs(prediction, 0, reference["cases"][1], arrays["portrait.logits"], reference)


def test_the_resize_rule(reference, model):
    for entry in reference["resize_table"]:
        if entry["resized_hw"] and min(entry["resized_hw"]) > 0:
            assert list(model.stem.input_size(tuple(entry["wh"]))[::-1]) == entry["resized_hw"]
