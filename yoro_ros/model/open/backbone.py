"""The pretrained detector that `yoro-open` stands on: a checkpoint of OWL-ViT or OWLv2."""

from dataclasses import dataclass
from pathlib import Path

from yoro_ros.errors import YoroError
from yoro_ros.model.hub import hub_file
from yoro_ros.model.open import owl
from yoro_ros.model.published import load_tower

SOURCE = "google/owlvit-base-patch32"
_FAMILIES = ("owlvit", "owlv2")


@dataclass(frozen=True)
class Backbone:
    """The defaults are OWL-ViT B/32's. A model's config has the fields, so it loads offline."""

    source: str = SOURCE
    """A hub repository, or a local copy of one."""
    family: str = "owlvit"
    patch: int = 32
    grid: int = 24
    """How many patches lie along each side of the square that it was trained on."""
    image_shape: tuple[int, ...] = (768, 12, 12, 3072)
    """The image tower's width, layers, heads and MLP width."""
    text_shape: tuple[int, ...] = (512, 12, 8, 2048)

    @classmethod
    def read(cls, source: str) -> "Backbone":
        """With the shape that the checkpoint's own config gives."""
        from transformers import AutoConfig

        path = hub_file(source, "config.json")
        try:
            config = AutoConfig.from_pretrained(path, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise YoroError(f"{path} is not a config that transformers reads") from error
        if config.model_type not in _FAMILIES:
            raise YoroError(f"{source} is a {config.model_type} model; give OWL-ViT or OWLv2")
        image, text = config.vision_config, config.text_config
        shapes = (
            (one.hidden_size, one.num_hidden_layers, one.num_attention_heads, one.intermediate_size)
            for one in (image, text)
        )
        grid = image.image_size // image.patch_size
        # So that the model finds these very towers later, from any working directory.
        commit = f"{source.partition('@')[0]}@{path.parent.name}"
        source = str(path.parent.resolve()) if Path(source).is_dir() else commit
        return cls(source, config.model_type, image.patch_size, grid, *shapes)

    @property
    def side(self) -> int:
        return self.grid * self.patch

    @property
    def embedding(self) -> int:
        return self.text_shape[0]

    @property
    def pads(self) -> bool:
        """Whether it learned on images that were padded to a square, and not squashed."""
        return self.family == "owlv2"

    def scaled(self, side: int) -> int:
        """The input side, in whole patches, that is to this tower what `side` is to B/32."""
        return side * self.grid // Backbone().side * self.patch

    def new_image_tower(self) -> owl.ImageTower:
        """With random weights."""
        return owl.ImageTower(self.image_shape, self.patch, self.grid, self.embedding)

    def new_text_tower(self) -> owl.TextTower:
        return owl.TextTower(self.text_shape)

    def load_image_tower(self, layers: bool = True) -> owl.ImageTower:
        """Without `layers`, its `encoder` is left on the meta device."""
        return load_tower(self.new_image_tower, owl.IMAGE_NAMES, self.source, layers)

    def load_text_tower(self) -> owl.TextTower:
        return load_tower(self.new_text_tower, owl.TEXT_NAMES, self.source)
