"""The second model's engines, held to its fp32 towers on other inputs than they are built on."""

from contextlib import closing

import pytest
from skimage import data

from yoro_ros import Grounder


@pytest.mark.long
def test_small_crops_and_names_have_the_embeddings_of_the_fp32_towers():
    crops = [data.coffee()[::8, ::8].copy(), data.chelsea()[::4, 100:300:4].copy()]

    def embeddings(backend):
        with closing(Grounder.load(backend=backend)) as grounder:
            embed = grounder.second_opinion.embed_crop
            names = grounder.second_opinion.embed_names(["pallet jack", "Müsli"])
            return [*(embed(one, (0, 0, *one.shape[1::-1])) for one in crops), *names]

    for ours, true in zip(embeddings("auto"), embeddings("eager"), strict=True):
        assert ours @ true > 0.97
