"""YORO: text, image and detection tokens pass through one encoder, and a head reads the boxes."""

from torch import Tensor, nn

from yoro_ros.model.config import HEADS, STEMS, ModelConfig, build_part
from yoro_ros.model.encoder import Encoder
from yoro_ros.model.head import Head, Prediction
from yoro_ros.model.stem import Stem, Tensors, Tokens


class Yoro(nn.Module):
    """Runs in three stages: `encode_text` a query, `encode_image` a frame, and then `guesses`."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.stem: Stem = build_part(STEMS, config.stem, config.encoder)
        self.encoder = Encoder(config.encoder)
        self.head: Head = build_part(HEADS, config.head, config.encoder)

    def encode_text(self, *tokens: Tensor) -> Tensors:
        """Features of `stem.tokenize(texts)`."""
        return self.stem.encode_text(*tokens)

    def encode_image(self, pixels: Tensor, *layout: Tensor) -> Tensors:
        """Features of `pixels` [B, 3, H, W], from 0 to 255, given `stem.layout(...)`."""
        return self.stem.encode_image(pixels, *layout)

    def guesses(self, text: Tensors, image: Tensors) -> Tensor:
        """Fuse B queries with B images, or with one: a table [B, N, columns] for `Guesses.of`.

        The first of the N is the answer, and the rest are its runners-up.
        """
        queries = text[0].shape[0]
        tokens = self.stem(text, tuple(part.expand(queries, *part.shape[1:]) for part in image))
        encoded = self.encoder(tokens.x, tokens.bias, self.head.reads(tokens))
        return self.head.guesses(self.head(encoded, tokens), tokens)

    def forward(self, text: Tensors, image: Tensors) -> tuple[Prediction, Tensor, Tokens]:
        """For training: the head's guesses, every token's output [B, S, D], and the input."""
        tokens = self.stem(text, image)
        encoded = self.encoder(tokens.x, tokens.bias)
        read = self.head.reads(tokens)
        prediction = self.head(encoded if read is None else encoded.index_select(1, read), tokens)
        return prediction, encoded, tokens
