"""The second model's engine, held to its fp32 tower on crops unlike the one that it is built on."""

from contextlib import closing

import pytest
from skimage import data

from yoro_ros import Grounder


@pytest.mark.long
def test_a_small_crop_has_the_embedding_of_the_fp32_tower():
    crops = [data.coffee()[::8, ::8].copy(), data.chelsea()[::4, 100:300:4].copy()]

    def embeddings(backend):
        with closing(Grounder.load(backend=backend)) as grounder:
            embed = grounder.second_opinion.embed_crop
            return [embed(one, (0, 0, *one.shape[1::-1])) for one in crops]

    for ours, true in zip(embeddings("auto"), embeddings("eager"), strict=True):
        assert ours @ true > 0.97
