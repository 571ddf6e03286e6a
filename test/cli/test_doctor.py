import json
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
        ("# R35 (release), REVISION: 4.1", "8.5.2", "flash JetPack 6.2"),
    ],
)
def test_a_jetson_gets_its_own_commands(capsys, monkeypatch, tmp_path, release, tensorrt, cure):
    (sign := tmp_path / "nv_tegra_release").write_text(release)
    monkeypatch.setattr(platforms, "JETSON_RELEASE", sign)
    monkeypatch.setattr(cuda, "_GPU_SIGNS", [sign])
    monkeypatch.setattr(platforms, "installed_version", lambda _: tensorrt)
    assert cure in " ".join(doctor(capsys, 1)[1]["tensorrt"]["cure"])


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
