"""A model's config: which stem, how large an encoder, which head."""

import pkgutil
from dataclasses import asdict, dataclass, field
from typing import Any

from yoro_ros.errors import YoroError

FORMAT_VERSION = 4
FULL = "full"
PRESETS = ("fast", "balanced", "accurate", FULL)
PRESET_CHOICES = ("auto", *PRESETS)
"""`auto` is `balanced`, and `full` too for a model that has it."""

# A part is imported only when a config names it: serving one model loads no other's libraries.
STEMS = {
    "owl": "yoro_ros.model.open.stem:OwlStem",
    "patch": "yoro_ros.model.paper.patch_stem:PatchStem",
    "pseudo-q": "yoro_ros.model.paper.pseudo_q_stem:PseudoQStem",
}
HEADS = {
    "pointer": "yoro_ros.model.open.head:PointerHead",
    "regression": "yoro_ros.model.paper.head:RegressionHead",
}


@dataclass(frozen=True)
class EncoderConfig:
    """The defaults are the paper's."""

    width: int = 768
    layers: int = 12
    heads: int = 12
    mlp_width: int = 3072
    dropout: float = 0.1
    norm_eps: float = 1e-6
    activation: str = "gelu"


@dataclass(frozen=True)
class ModelConfig:
    """`stem` and `head` each hold a `kind`, and the fields of that part's own `Config`."""

    name: str
    stem: dict[str, Any]
    encoder: EncoderConfig
    head: dict[str, Any]
    threshold: float = 0.5
    calibration: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each preset and the thorough look, and each kind of phrase: the evidence's weights."""

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **asdict(self)}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "ModelConfig":
        fields = dict(stored)
        version = fields.pop("format_version", None)
        if version not in range(1, FORMAT_VERSION + 1):
            raise YoroError(
                f"format_version is {version!r} and this release reads up to {FORMAT_VERSION}; "
                "upgrade yoro_ros, or name a folder that `yoro train` or `yoro import` wrote"
            )
        if version < 3:
            fields = _from_format_1_or_2(fields)
        if version < 4:  # Their thorough look weighed other cues.
            kinds = fields.get("calibration", {}).items()
            fields["calibration"] = {k: v for k, v in kinds if not k.startswith("thorough ")}
        config = cls(**{**fields, "encoder": EncoderConfig(**fields["encoder"])})
        if not 0 <= config.threshold <= 1:
            raise YoroError(f"threshold is {config.threshold}; set it between 0 and 1")
        return config


def _from_format_1_or_2(fields: dict[str, Any]) -> dict[str, Any]:
    """They had two stems on OWL-ViT: `shaped`, and `owl`, which was plain and had `sides`."""
    stem, head = dict(fields["stem"]), dict(fields["head"])
    sides = dict(stem.pop("sides", {"fast": 256, "balanced": 352, "accurate": 448}))
    if stem.get("kind") == "owl":
        stem |= {"plain": True, "patches": {name: (n // 32) ** 2 for name, n in sides.items()}}
    elif stem.get("kind") == "shaped":
        stem["kind"] = "owl"
    if head.get("kind") == "pointer":
        head.setdefault("ranked", 8)
    return fields | {"stem": stem, "head": head}


def build_part(kinds: dict[str, str], section: dict[str, Any], encoder: EncoderConfig) -> Any:
    """Make the stem or head that `section` describes."""
    options = dict(section)
    kind = options.pop("kind", None)
    if kind not in kinds:
        raise YoroError(f"unknown kind {kind!r}; choose from {', '.join(kinds)}")
    part = pkgutil.resolve_name(kinds[kind])
    return part(part.Config(**options), encoder)
