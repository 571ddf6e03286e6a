"""The loop itself, on a task that fits a line."""

import dataclasses
import itertools
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from yoro_ros.cli.main import main
from yoro_ros.errors import YoroError
from yoro_ros.training.batches import rows_of_step
from yoro_ros.training.optimiser import learning_rate
from yoro_ros.training.recipe import Recipe
from yoro_ros.training.recipe_files import TASKS, load_recipe
from yoro_ros.training.task import Task, Validation
from yoro_ros.training.trainer import train, train_stages


class Line(Task):
    """y = 3x - 1. Only every third row has a label, so parts of a batch count unequally."""

    @dataclasses.dataclass(frozen=True)
    class Settings:
        rows: int = 50
        dropout: float = 0.0
        scale: float = 1.0

    fails_at_batch = None
    scores = None

    def __init__(self, recipe, device):
        super().__init__(recipe, device)
        self.model = nn.Sequential(nn.Dropout(recipe.settings.dropout), nn.Linear(1, 1))
        self.model.frozen = nn.Parameter(torch.ones(1), requires_grad=False)
        if recipe.start:
            self.model.load_state_dict(load_file(f"{recipe.start}/model.safetensors"))
        self.model.to(device)
        self.batches = 0

    def __len__(self):
        return self.recipe.settings.rows

    def batch(self, rows, seed):
        self.batches += 1
        if self.batches == self.fails_at_batch:
            raise YoroError("a bad row")
        rows = torch.tensor(rows)
        return {"x": rows[:, None] / 25 - 1, "labelled": rows % 3 == 0}

    def counts(self, batch):
        return {"error": batch["labelled"].sum()}

    def losses(self, batch):
        error = (self.model(batch["x"]) - (3 * batch["x"] - 1))[:, 0] ** 2 * batch["labelled"]
        return {
            "error": self.recipe.settings.scale * error.sum() / batch["labelled"].sum().clamp(1)
        }

    def validate(self):
        slope = self.model[1].weight.item()
        return Validation(self.scores.pop(0) if self.scores else -abs(slope - 3), {"slope": slope})

    def finish(self):
        return {"final_slope": self.model[1].weight.item()}

    def save(self, folder, metrics):
        save_file(self.model.state_dict(), folder / "model.safetensors")


@pytest.fixture
def line(tmp_path, monkeypatch):
    monkeypatch.setitem(TASKS, "line", f"{__name__}:Line")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "line.yaml").write_text(
        "task: line\nsteps: 20\nbatch_size: 12\nlearning_rate: 0.1\nvalidations: 4\n"
        "tensorboard: false\nprecision: fp32\n"
    )
    return lambda *overrides: load_recipe("line.yaml", overrides)


def weights(folder):
    stored = load_file(f"{folder}/model.safetensors")
    return [stored["1.weight"].item(), stored["1.bias"].item()]


def test_fits_the_line_and_stores_only_what_it_trains(line, tmp_path):
    metrics = train(line("steps=200", "clip_norm=1"))
    assert weights("runs/line") == pytest.approx([3, -1], abs=0.02)
    records = tmp_path / "runs/line/training"
    assert json.loads((records / "metrics.json").read_text()) == metrics
    stored = torch.load(records / "last.pt", weights_only=True)
    assert set(stored["weights"]) == {"1.weight", "1.bias"}


def test_accumulation_gives_the_weights_of_one_whole_batch(line):
    train(line("out=whole"))
    train(line("out=parts", "device_batch_size=5"))
    assert weights("parts") == pytest.approx(weights("whole"), abs=1e-5)


def test_resuming_restores_dropout_and_the_average(line, monkeypatch):
    common = ("line.dropout=0.3", "average_decay=0.9", "checkpoint_every=3")
    train(line("out=unbroken", *common))
    with monkeypatch.context() as patch, pytest.raises(YoroError, match="a bad row"):
        patch.setattr(Line, "fails_at_batch", 14)
        train(line("out=broken", *common))
    assert weights("broken") != weights("unbroken")
    train(line("out=broken", "log_every=7", *common), resume=True)
    assert weights("broken") == weights("unbroken")


def test_the_average_lags_the_weights_and_does_not_change_their_path(line):
    train(line("out=plain", "keep=last"))
    train(line("out=average", "keep=last", "average_decay=0.9"))
    assert weights("average")[0] < weights("plain")[0] - 0.01
    live = torch.load("average/training/last.pt", weights_only=True)["weights"]
    assert live["1.weight"].item() == weights("plain")[0]


@pytest.mark.parametrize(("keep", "step"), [("best", 10), ("last", 20)])
def test_the_model_is_the_one_that_was_kept(line, monkeypatch, keep, step):
    monkeypatch.setattr(Line, "scores", [0.1, 0.9, 0.5, 0.2])
    metrics = train(line(f"keep={keep}"))
    assert metrics["step"] == step
    assert metrics["slope"] == metrics["final_slope"] == weights("runs/line")[0]


def test_a_checkpoint_from_before_a_setting_existed_resumes_with_its_default(line):
    train(line())
    for path in ("runs/line/training/last.pt", "runs/line/training/best.pt"):
        state = torch.load(path, weights_only=True)
        del state["recipe"]["line"]["scale"]
        torch.save(state, path)
    with pytest.raises(YoroError, match=r"begun with line\.scale=1\.0, not 2"):
        train(line("line.scale=2"), resume=True)
    assert train(line(), resume=True)["step"] > 0


@pytest.mark.parametrize("stored_recipe", [False, True])
def test_a_run_that_release_0_1_left_half_done_resumes(line, monkeypatch, stored_recipe):
    """That release wrote the files, at step 10 of `line("average_decay=0.9")`."""
    shutil.copytree(Path(__file__).with_name("run-0.1"), "runs/line/training")
    recipe = line("average_decay=0.9")
    if stored_recipe:
        recipe = load_recipe("runs/line/training/recipe.yaml")
    monkeypatch.setattr(Line, "fails_at_batch", 11)  # if it began again
    assert train(recipe, resume=True)["step"] == 20
    # Where that release's own unbroken run ended.
    assert weights("runs/line") == pytest.approx([0.900926, -0.429180], abs=1e-5)


def test_an_earlier_run_and_other_files_are_never_overwritten(line, tmp_path):
    train(line())
    before = weights("runs/line")
    with pytest.raises(YoroError, match="add --resume"):
        train(line())
    with pytest.raises(YoroError, match=r"begun with learning_rate=0\.1, not 0\.2"):
        train(line("learning_rate=0.2"), resume=True)
    (tmp_path / "line.yaml").write_text(  # A key left out is a change too.
        (recipe := (tmp_path / "line.yaml").read_text()).replace("batch_size: 12", "")
    )
    with pytest.raises(YoroError, match="begun with batch_size=12, not 32"):
        train(line(), resume=True)
    (tmp_path / "line.yaml").write_text(recipe)
    train(line(), resume=True)
    assert weights("runs/line") == before

    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(YoroError, match="README.md exists"):
        train(line("out=."), resume=True)


def contents(folder="runs/line"):
    """Every file, less those of an unfinished replacement."""
    files = (path for path in Path(folder).rglob("*") if "replacement" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files if path.is_file()}


def yoro_train(words=""):
    return main(["train", "line.yaml", *words.split()])


def interrupt(monkeypatch, owner, method, call):
    """Ctrl-C comes once, at this call of the method."""
    calls, real = itertools.count(1), getattr(owner, method)

    def interrupted(*arguments):
        if next(calls) == call:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(owner, method, interrupted)


@pytest.mark.parametrize("deleted", ["nothing", "last.pt", "*.pt"])
def test_resuming_a_finished_run_changes_nothing(line, deleted):
    metrics = train(line())
    for path in Path("runs/line/training").glob(deleted):
        path.unlink()
    Path("runs/line/model.safetensors").write_text("calibrated since")
    before = contents()
    assert train(line(), resume=True) == metrics
    with pytest.raises(YoroError, match="begun with steps=20, not 5"):
        train(line("steps=5"), resume=True)
    with pytest.raises(YoroError, match="holds an earlier run"):
        train(line())
    assert contents() == before


@pytest.mark.parametrize("deleted", ["metrics.json", "recipe.yaml", "../model.safetensors"])
def test_what_is_left_of_a_run_without_its_checkpoint_is_not_trained_over(line, deleted):
    train(line())
    for name in ("last.pt", deleted):
        Path("runs/line/training", name).unlink()
    before = contents()
    with pytest.raises(YoroError, match=r"cannot go on without .*last\.pt; add --overwrite"):
        train(line(), resume=True)
    assert contents() == before


@pytest.mark.parametrize("name", ["config.json", "README.md", "vocab.txt", "training/recipe.yaml"])
def test_a_users_own_file_is_in_the_way_until_they_say_overwrite(line, capsys, name):
    Path("runs/line/training").mkdir(parents=True)
    Path("runs/line", name).write_text("mine")
    assert yoro_train() == 2 and "--overwrite" in capsys.readouterr().err
    assert contents() == {name: b"mine"}
    assert yoro_train("--overwrite") == 0


@pytest.mark.parametrize("step", [1, 13], ids=["before the first model", "over the first model"])
@pytest.mark.parametrize("name", ["README.md", "config.json", "model.safetensors"])
def test_a_file_that_appears_during_the_run_is_left_alone(line, monkeypatch, capsys, name, step):
    assert yoro_train("--out fresh") == 0
    batch, save, mine = Line.batch, Line.save, Path("runs/line", name)

    def appear(task, *arguments):
        if task.batches + 1 == step:
            mine.parent.mkdir(parents=True, exist_ok=True)
            mine.write_text("mine")
        return batch(task, *arguments)

    def save_whole(task, folder, metrics):
        save(task, folder, metrics)
        for other in ("README.md", "config.json"):
            (folder / other).write_text(str(metrics))

    monkeypatch.setattr(Line, "batch", appear)
    monkeypatch.setattr(Line, "save", save_whole)
    assert yoro_train() == yoro_train("--resume") == 2
    assert mine.read_text() == "mine" and f"{mine} is not this run's" in capsys.readouterr().err
    mine.unlink()
    monkeypatch.setattr(Line, "fails_at_batch", 1)  # if it trained again
    assert yoro_train("--resume") == 0 and weights("runs/line") == weights("fresh")


def test_overwriting_gives_the_new_run_and_keeps_other_files(line):
    assert yoro_train() == yoro_train("--out fresh --set seed=1") == 0
    Path("runs/line/notes.txt").write_text("mine")
    assert yoro_train("--overwrite --set seed=1") == 0
    assert weights("runs/line") == weights("fresh")
    assert contents().keys() - contents("fresh").keys() == {"notes.txt"}
    assert load_recipe("runs/line/training/recipe.yaml") == line("seed=1")
    assert not Path("runs/line/training/replacement").exists()


@pytest.mark.parametrize("fault", ["line.scale=1e39", "line.rows=0"])
def test_a_replacement_that_fails_loses_nothing_and_is_not_taken_up_unasked(line, fault):
    train(line())
    before = contents()
    assert yoro_train(f"--overwrite --set {fault}") == 2
    assert yoro_train("--set seed=1") == yoro_train("--resume --set seed=1") == 2
    assert contents() == before


@pytest.mark.parametrize("flags", ["--resume", "--resume --overwrite"])
def test_an_interrupted_replacement_loses_nothing_and_resumes(line, monkeypatch, flags):
    assert yoro_train() == yoro_train("--out fresh --set seed=1") == 0
    before = contents()
    interrupt(monkeypatch, Line, "batch", 13)
    assert yoro_train("--overwrite --set seed=1") == 130
    assert yoro_train("--set seed=1") == 2
    assert contents() == before
    monkeypatch.setattr(Line, "fails_at_batch", 11)  # if it began again
    assert yoro_train(f"{flags} --set seed=1") == 0
    assert weights("runs/line") == weights("fresh")


@pytest.mark.parametrize("flags", ["", "--overwrite"])
def test_a_run_interrupted_at_any_write_resumes_to_the_same_end(line, monkeypatch, flags):
    assert yoro_train("--out fresh --set seed=1 validations=2") == 0
    for write in itertools.count(1):
        shutil.rmtree("runs", ignore_errors=True)
        if flags:
            train(line("validations=1"))
        command = f"{flags} --set seed=1 validations=2"
        with monkeypatch.context() as patch:
            interrupt(patch, Path, "replace", write)
            if yoro_train(command) == 0:
                break
        assert yoro_train(f"--resume {command}") == 0, write
        assert weights("runs/line") == weights("fresh"), write
        assert contents().keys() == contents("fresh").keys(), write
    assert write > 8


def test_a_damaged_checkpoint_is_named(line, tmp_path):
    train(line())
    last = tmp_path / "runs/line/training/last.pt"
    last.write_bytes(last.read_bytes()[:500])
    with pytest.raises(YoroError, match=r"last\.pt is damaged"):
        train(line(), resume=True)


def test_divergence_stops_the_run_before_a_model_is_written(line, tmp_path):
    with pytest.raises(YoroError, match="diverged"):
        train(line("line.scale=1e39"))
    assert not (tmp_path / "runs/line/model.safetensors").exists()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_workers_change_nothing_and_their_errors_stay_one_line(line, monkeypatch):
    train(line("out=alone"))
    train(line("out=workers", "workers=1"))
    assert weights("workers") == weights("alone")
    monkeypatch.setattr(Line, "fails_at_batch", 2)
    with pytest.raises(YoroError, match=r"^a bad row$"):
        train(line("workers=1"))


def test_a_first_stage_is_trained_once_and_the_second_starts_from_it(line, tmp_path):
    second = line("after=line.yaml", "out=second", "learning_rate=0")
    train_stages(second)
    assert weights("second") == weights("runs/line")
    written = (tmp_path / "runs/line/model.safetensors").stat().st_mtime_ns
    train_stages(second, resume=True)
    assert (tmp_path / "runs/line/model.safetensors").stat().st_mtime_ns == written


@pytest.mark.parametrize(("count", "batch_size"), [(10, 4), (3, 8), (12, 12)])
def test_each_epoch_has_every_row_once(count, batch_size):
    rows = [row for step in range(count) for row in rows_of_step(count, batch_size, 1, step)]
    for start in range(0, len(rows), count):
        assert Counter(rows[start : start + count]) == Counter(range(count))
    assert len({tuple(rows[start : start + count]) for start in range(0, len(rows), count)}) > 1


def test_the_rate_warms_up_for_a_tenth_and_then_falls_linearly():
    rates = [learning_rate(Recipe(), step, 100) for step in (0, 9, 10, 55, 99)]
    assert rates == pytest.approx([1e-5, 1e-4, 1e-4, 5e-5, 1e-4 / 90])
