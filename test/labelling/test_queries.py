import re
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yoro_ros.datasets import Sample
from yoro_ros.errors import YoroError
from yoro_ros.image.colours import COLOURS, colour_shares
from yoro_ros.labelling.descriptions import Description, Selector
from yoro_ros.labelling.grammar import Realiser
from yoro_ros.labelling.queries import Options, QuerySampler
from yoro_ros.labelling.scene_graph import Fact
from yoro_ros.labelling.statistics import describe
from yoro_ros.labelling.vocabulary import Vocabulary, built_in_nouns, read_nouns

from .scenes import PAINT, VOCABULARY, objects_of, sight
from .test_descriptions import PEOPLE, TABLE


def queries_of(objects, vocabulary=VOCABULARY, count=1000):
    best = sight(objects, vocabulary).best
    sampler = QuerySampler(objects_of(objects, vocabulary), best, vocabulary, Random(0))
    return sampler.sample(Options(per_image=count))


def index_of(query, objects):
    return next(i for i, (_, box, _) in enumerate(objects) if np.allclose(box, query.boxes[0]))


def test_the_words_of_every_query_are_true_of_its_box():
    checked = Counter()
    for query in queries_of(TABLE):
        if query.category != "cup" or query.kind not in ("spatial", "ordinal", "attribute"):
            continue
        index, words = index_of(query, TABLE), set(re.findall(r"\w+", query.text))
        assert words & set(PAINT) <= {TABLE[index][2]}, query.text
        if query.kind == "ordinal":
            assert index == 1, query.text
        elif words & {"left", "leftmost"}:
            assert index == 0, query.text
        elif words & {"right", "rightmost"}:
            assert index == 2, query.text
        checked[index] += 1
    assert min(checked[index] for index in range(3)) > 20


def test_every_kind_is_written_and_absence_is_true():
    queries = queries_of(TABLE) + queries_of(PEOPLE)
    assert {query.kind for query in queries} == {
        *("noun", "ambiguous", "spatial", "ordinal", "attribute", "clothing", "relation"),
        *("absent", "absent_attribute", "absent_landmark", "absent_relation"),
    }
    assert all(query.kind.startswith("absent") == (not query.boxes) for query in queries)
    assert any("pick up the" in query.text for query in queries)
    for query in queries_of(TABLE):
        if query.kind == "absent":
            assert query.category not in ("cup", "laptop")
        elif query.kind == "absent_attribute" and query.category == "cup":
            assert not re.search(r"\b(red|blue) cup", query.text[: query.spans[0][1]])
        elif query.kind == "ambiguous":
            assert len(query.boxes) == 3


def test_wording_does_not_give_absence_away():
    absent = [query.text for query in queries_of(TABLE) if query.kind == "absent"]
    for pattern in (r"\b(left|right)", r"\b(red|blue|black)\b", r"laptop|cup", r"^\w+$"):
        assert any(re.search(pattern, text) for text in absent), pattern


def test_a_garment_alone_means_its_wearer():
    boxes = {query.text: index_of(query, PEOPLE) for query in queries_of(PEOPLE) if query.boxes}
    assert (boxes["red shirt"], boxes["shirt"]) == (0, 2)


def test_all_eleven_templates_of_the_paper_occur():
    realiser, orders = Realiser(Random(0)), set()
    letters = {"man": "N", "standing": "A", "right": "R"}
    for facts in ((), (Fact("pose", "standing"),)):
        for selector in (None, Selector("right")):
            for _ in range(1500):
                text, _ = realiser.realise(Description("man", facts, selector=selector), "terse")
                orders.add("".join(letters.get(word, "") for word in text.split()))
    assert orders >= {"N", "NA", "AN", "NR", "RN", "NAR", "NRA", "ANR", "ARN", "RNA", "RAN"}


@pytest.mark.parametrize("noun", ["cup", "{x} (a|b)", "tüv"])
def test_the_span_is_the_head_noun_as_the_user_wrote_it(noun):
    realiser, description = (
        Realiser(Random(0)),
        Description(noun, (Fact("colour", "red"),), (), Selector("left", 1)),
    )
    for style in ("terse", "long", "command") * 20:
        text, ((start, end),) = realiser.realise(description, style)
        assert text[start:end] == noun


def test_held_out_nouns_appear_nowhere():
    queries = queries_of(TABLE, Vocabulary(without=["laptop"]))
    assert len(queries) > 300
    assert not [query for query in queries if re.search("laptop|computer", query.text)]
    assert not [query for query in queries if query.boxes and index_of(query, TABLE) == 3]
    with pytest.raises(YoroError, match="'laptp'"):
        Vocabulary(without=["laptp"])


def test_own_nouns_replace_the_built_in_ones():
    objects = [*TABLE, ("flux valve", (0.1, 0.8, 0.13, 0.83), "green")]
    queries = queries_of(objects, Vocabulary(own=["Flux_Valve"]), 100)
    assert {query.category for query in queries if query.boxes} == {"flux valve"}


def test_the_vocabulary_names_each_noun_once_and_parts_have_wholes():
    nouns = built_in_nouns()
    names = {noun.name for noun in nouns}
    assert len(names) == len(nouns) > 600
    assert {whole for noun in nouns for whole in noun.part_of} <= names | {n.role for n in nouns}


def test_a_noun_file_may_be_saved_any_way(tmp_path):
    path = tmp_path / "Nouns.TXT"
    path.write_bytes("\ufeff# mine\r\nBlue  Tote\r\n\r\n pallet_jack ;cup\r\n".encode())
    assert read_nouns([str(path), "CUP, fork"]) == ["blue tote", "pallet jack", "cup", "fork"]


@pytest.mark.parametrize(
    ("rgb", "name"),
    [((10, 10, 12), "black"), ((240, 238, 230), "white"), ((120, 122, 125), "gray"),
     ((190, 25, 30), "red"), ((245, 130, 20), "orange"), ((235, 215, 40), "yellow"),
     ((40, 130, 50), "green"), ((25, 40, 110), "blue"), ((110, 40, 150), "purple"),
     ((245, 150, 185), "pink"), ((105, 65, 35), "brown")],
)  # fmt: skip
def test_colours_are_named(rgb, name):
    (shares,) = colour_shares(np.full((8, 8, 3), rgb, np.uint8), np.array([(0, 0, 1, 1)]))
    assert shares[COLOURS.index(name)] == pytest.approx(1)


@st.composite
def objects(draw):
    names = ["man", "girl", "shirt", "hat", "hair", "cup", "horse", "bed", "bowl", "grass", "skis"]
    x, y, width, height = (draw(st.floats(0, 1)) for _ in range(4))
    box = (x, y, min(x + width, 1), min(y + height, 1))
    colour = draw(st.sampled_from([None, *PAINT]))
    return draw(st.sampled_from(names)), box, colour, draw(st.floats(0.05, 1))


@settings(max_examples=40)
@given(st.lists(objects(), max_size=10))
def test_any_scene_gives_clean_distinct_queries(scene):
    queries = queries_of(scene, count=40)
    assert len({query.text for query in queries}) == len(queries)
    for query in queries:
        assert re.fullmatch(r"[\w,.-]+( [\w,.-]+)*", query.text)
        assert len(query.boxes) <= 1 or query.kind == "ambiguous"


def test_statistics_count_queries_with_spatial_words():
    texts = ["Leftmost cup", "top left, left", "the cup right next  to it", "bright laptop"]
    report = describe([Sample(Path("a"), text, None) for text in texts])
    assert report["spatial_share"] == 0.75
    counts = {name: count for name, count in report["spatial_words"].items() if count}
    assert counts == {"left": 2, "top": 1, "beside": 1}


def test_a_list_of_nouns_loses_its_bullets_and_keeps_its_numbers():
    typed = (
        "- cup\r\n* fork\n• t-shirt\n1. tote\n12) bin\n(3) jack\n- [x] mop\n3.5 mm plug\n9v cell"
    )
    nouns = ["cup", "fork", "t-shirt", "tote", "bin", "jack", "mop", "3.5 mm plug", "9v cell"]
    assert read_nouns([typed]) == nouns
