"""What earlier releases wrote must open whole. Never regenerate these files with today's code.

Commit 74c73e4 wrote `format-1`, b19c820 `format-2`, and 321775d `format-3`. Each folder holds:

- `commands.jsonl`: each training command of that manual, and the recipe stored for each stage;
- `labels.jsonl`: what `yoro label` wrote of scikit-image's `coffee` (model-labelled);
- `paper` and `open`: two tiny runs on those labels, interrupted after step 2 of 4;
- `expected.json`: those runs' commands, where that release ended them, and what its models gave.

The later two also have their release's config of `yoro-open`, and `format-2` remembered objects.
"""

import json
from pathlib import Path

FOLDERS = {version: Path(__file__).with_name(f"format-{version}") for version in (1, 2, 3)}


def expected(version):
    return json.loads((FOLDERS[version] / "expected.json").read_text())
