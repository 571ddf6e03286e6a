import json
import re
import subprocess
import sys

import pytest

from yoro_ros import Grounder, platforms
from yoro_ros.cli.main import main
from yoro_ros.engines.backends import cuda
from yoro_ros.engines.backends.openvino import OpenVino
from yoro_ros.resources import shipped

from ..engines.models import small

without_gpu = pytest.mark.skipif(cuda.machine_has_gpu(), reason="for a machine with no GPU")


def doctor(capsys, status):
    assert main(["doctor", "--json"]) == status
    report = json.loads(capsys.readouterr().out)
    return report["backend"], {finding["subject"]: finding for finding in report["findings"]}


@without_gpu
def test_it_names_the_back_end_that_auto_takes(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("YORO_CACHE", str(tmp_path))
    backend, findings = doctor(capsys, 0)
    assert (backend, findings["tensorrt"]["cure"]) == ("openvino", [])
    assert findings["tensorrt"]["detail"] == "this machine has no NVIDIA GPU"

    monkeypatch.setattr(OpenVino, "build", lambda *_: 1 / 0)
    assert Grounder(small(), "auto").backend == "eager"
    backend, findings = doctor(capsys, 0)
    assert (backend, findings["openvino"]["cure"]) == ("eager", ["yoro compile --backend openvino"])


@without_gpu
@pytest.mark.parametrize(
    ("release", "tensorrt", "cure"),
    [
        ("# R36 (release), REVISION: 4.3", "10.3.0", "torch-tensorrt==2.8.0"),
        ("# R38 (release), REVISION: 2.0", "10.13.3.9", "torch-tensorrt==2.9.*"),
        ("# R39 (release), REVISION: 2.0", "10.16.2.10", "torch-tensorrt==2.12.*"),
        ("# R39 (release), REVISION: 4.0", "11.0.0.114", "torch-tensorrt==2.13.*"),
        ("# R39 (release), REVISION: 4.0", "11.2.1", 'pip install torch "numpy<2"'),
        ("# R36 (release), REVISION: 4.3", "10.3.0", "nvidia-cusparselt-cu12"),
        ("# R36 (release), REVISION: 3.0", "8.6.2", "flash JetPack 6.2"),
        ("# R35 (release), REVISION: 4.1", "8.5.2", "flash JetPack 6.2"),
    ],
)
def test_a_jetson_gets_its_own_commands(capsys, monkeypatch, tmp_path, release, tensorrt, cure):
    (sign := tmp_path / "nv_tegra_release").write_text(release)
    monkeypatch.setattr(platforms, "JETSON_RELEASE", sign)
    monkeypatch.setattr(cuda, "_GPU_SIGNS", [sign])
    monkeypatch.setattr(
        platforms, "installed_version", lambda *names: tensorrt * (names[0] == "tensorrt")
    )
    assert cure in " ".join(doctor(capsys, 1)[1]["tensorrt"]["cure"])


@without_gpu
@pytest.mark.parametrize(
    ("torch", "torch_tensorrt", "tensorrt", "cause"),
    [
        ("2.13.0+cu130", "2.14.0", "11.1.0.106", "Torch-TensorRT 2.14 needs torch 2.14, not 2.13"),
        ("2.13.0", "2.13.0", "11.1.0.106", "Torch-TensorRT 2.13 needs TensorRT 11.0, not 11.1"),
        ("2.13.0", "2.13.0", "11.0.0.114", "lacks CUDA|cannot reach the GPU"),
    ],
)
def test_it_names_a_wrong_pair(capsys, monkeypatch, torch, torch_tensorrt, tensorrt, cause):
    versions = {"torch": torch, "torch_tensorrt": torch_tensorrt, "tensorrt": tensorrt}
    monkeypatch.setattr(cuda, "_GPU_SIGNS", [__file__])
    monkeypatch.setattr(platforms, "installed_version", lambda name, *_: versions[name])
    assert re.search(cause, doctor(capsys, 1)[1]["tensorrt"]["detail"])


def test_it_works_without_torch():
    script = "import sys; sys.modules['torch'] = None; from yoro_ros.cli.main import main; "
    script += "sys.exit(main(['doctor']))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "-> pip install torch" in done.stdout and "no model can run" in done.stdout


@pytest.mark.parametrize("machine", [platforms.DESKTOP, platforms.JETPACK_6, platforms.jetpack_7()])
def test_the_manual_gives_the_same_commands(machine):
    manual = (shipped("config").parent / "docs/install.md").read_text().splitlines()
    assert set(machine.gpu_commands) <= set(manual)
