"""A contender's accuracy, to set beside its speed."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from tqdm import tqdm

from yoro_ros.bench.cases import Subject
from yoro_ros.errors import YoroError
from yoro_ros.runtime.preprocess import read_image
from yoro_ros.scene.boxes import iou
from yoro_ros.training.datasets import load_samples


def scorer(data: Path) -> Callable[[Subject], float]:
    """The share of the dataset's boxes that a model's best box overlaps by an IoU of 0.5."""
    by_image = defaultdict(list)
    for sample in load_samples(data):
        if sample.box is not None:
            by_image[sample.image].append(sample)
    if not by_image:
        raise YoroError(f"{data} has no boxes to score")

    def score(subject: Subject) -> float:
        hits = []
        for path, samples in tqdm(by_image.items(), "Scoring", disable=None, leave=False):
            answers = subject.ground(read_image(path), [sample.text for sample in samples])
            for answer, sample in zip(answers, samples, strict=True):
                hits.append(iou(answer.box, [sample.box, *sample.others]).max() >= 0.5)
        return float(sum(hits) / len(hits))

    return score
