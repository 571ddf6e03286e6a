import json
import zlib

import numpy as np
import pytest
import torch


def seeded_tensor(salt, name, entry):
    """One of the random tensors with which the reference made its fixtures."""
    if "constant" in entry:
        return torch.zeros(entry["shape"])
    pytest.importorskip("numpy", "1.22", "older NumPy draws other float32 normals")
    generator = np.random.default_rng(zlib.crc32((salt + name).encode()))
    values = generator.standard_normal(entry["shape"], dtype=np.float32)
    values = values * np.float32(entry["scale"]) + np.float32(entry["offset"])
    assert zlib.crc32(values.tobytes()) == entry["crc32"], f"NumPy draws {name} differently"
    return torch.from_numpy(values)


@pytest.fixture(scope="package")
def manifest(shared):
    return json.loads((shared / "reference/manifest.json").read_text())


@pytest.fixture(scope="package")
def reference(shared):
    return json.loads((shared / "reference/cases.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="package")
def seeded_weights(manifest):
    """The authors' state dict, in the variant asked for."""
    salt = manifest["salt"]
    standard = {k: seeded_tensor(salt, k, entry) for k, entry in manifest["state_dict"].items()}

    def variant(name="standard"):
        changes = manifest["variants"][name]
        added = {k: seeded_tensor(salt, k, e) for k, e in changes.get("add_or_replace", {}).items()}
        return {k: v for k, v in (standard | added).items() if k not in changes.get("remove", ())}

    return variant
