"""`yoro train` as real processes: two of them, and one that is killed."""

import json
import os
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load_file

from tools import scenes
from yoro_ros.cli.main import main
from yoro_ros.datasets import load_samples

YORO = [sys.executable, "-m", "yoro_ros.cli.main"]
ON_CPU = os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
QUIET = ("tensorboard=false", "precision=fp32", "validations=2")

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="compares runs on the CPU")


@pytest.fixture(autouse=True)
def one_thread():
    """As in the child processes, so that sums are rounded alike."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def weights(folder):
    return load_file(folder / "model.safetensors")


@pytest.mark.long
def test_two_processes_learn_what_one_does_and_score_each_row_once(few_scenes, tmp_path, capsys):
    # Eleven rows split as 3 + 3 and 3 + 2, so that no part counts as much as it would by default.
    common = (*QUIET, "steps=6", "batch_size=11", "keep=last", "paper.patch_text=kl")
    assert main(scenes.train_arguments(few_scenes, tmp_path / "one", *common)) == 0
    alone = json.loads(capsys.readouterr().out)

    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--nnodes=1"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    arguments = scenes.train_arguments(few_scenes, tmp_path / "two", *common, "device_batch_size=3")
    done = subprocess.run(
        torchrun + YORO[1:] + arguments,
        env=ON_CPU | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0 and "on 2 x cpu" in done.stderr, done.stderr
    together = json.loads(done.stdout)
    assert together["rows"] == len(load_samples(few_scenes / "scenes.jsonl", split="val"))
    assert together | {"model": 0} == pytest.approx(alone | {"model": 0}, abs=1e-4)

    one, two = weights(tmp_path / "one"), weights(tmp_path / "two")
    # Softmax ignores the keys' bias, so its gradient is all rounding, which Adam then magnifies.
    for name in (name for name in one if name.endswith("qkv.bias")):
        one[name].chunk(3)[1].zero_(), two[name].chunk(3)[1].zero_()
    torch.testing.assert_close(two, one, atol=5e-5, rtol=0)


@pytest.mark.long
def test_a_killed_run_resumes_to_the_very_same_weights(few_scenes, tmp_path):
    common = (*QUIET, "epochs=3", "batch_size=2", "checkpoint_every=7", "paper.dropout=0.1")
    assert main(scenes.train_arguments(few_scenes, tmp_path / "unbroken", *common)) == 0

    arguments = scenes.train_arguments(few_scenes, tmp_path / "killed", *common)
    last, deadline = tmp_path / "killed/training/last.pt", time.monotonic() + 600
    with subprocess.Popen(YORO + arguments, env=ON_CPU) as process:
        while not last.exists() and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.01)
        process.kill()
    state = torch.load(last, weights_only=True)
    assert state["step"] * 2 % state["rows"], "the run was to stop within an epoch"
    assert not last.with_name("metrics.json").exists()

    assert main([*arguments, "--resume"]) == 0
    resumed, unbroken = weights(tmp_path / "killed"), weights(tmp_path / "unbroken")
    torch.testing.assert_close(resumed, unbroken, atol=0, rtol=0)
