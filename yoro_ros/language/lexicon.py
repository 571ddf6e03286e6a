"""What the words of a role mean. The tagger tells which role a word has, so no table here does.

In the tables, spaces part the entries.
"""

import re

from yoro_ros.language.reading import Claim, Measure, Order, Relation


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FIRST_BY = {
    Order(Measure.ACROSS): "left leftmost",
    Order(Measure.ACROSS, True): "right rightmost last final",
    Order(Measure.ACROSS, True, 2): "penultimate",
    Order(Measure.DOWN): "topmost highest higher uppermost down",  # "The third drawer down".
    Order(Measure.DOWN, True): "bottommost lowest lowermost up",
    Order(Measure.SIZE): "smallest smaller tiniest littlest small little tiny",
    Order(Measure.SIZE, True): "biggest bigger largest larger longest big large huge",
    Order(Measure.HEIGHT): "shortest shorter short",
    Order(Measure.HEIGHT, True): "tallest taller tall",
    Order(Measure.WIDTH): "narrowest narrower thinnest thinner narrow",
    Order(Measure.WIDTH, True): "widest wider wide",
    Order(Measure.DISTANCE): "nearest nearer closest closer frontmost",
    Order(Measure.DISTANCE, True): "farthest farther furthest further rearmost distant",
    Order(Measure.DOWN, loose=True): "top upper",
    Order(Measure.DOWN, True, loose=True): "bottom lower",
    Order(Measure.DISTANCE, loose=True): "front foreground near",
    Order(Measure.DISTANCE, True, loose=True): "back rear background far behind",
    Order(Measure.OFF_CENTRE, loose=True): "middle center central centered centermost",
}
ORDERS = {word: order for order, words in _FIRST_BY.items() for word in _words(words)}

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty"""
_RANKS = """zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh
    twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_TENS = "thirty forty fifty sixty seventy eighty ninety hundred"
NUMBERS = {word: n for n, word in enumerate(_UNITS.split())} | {"both": 2, "dozen": 12}
NUMBERS |= {"no": 0, "thousand": 1000}
NUMBERS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 3)}
ORDINALS = {word: n for n, word in enumerate(_RANKS.split())}
ORDINALS |= {word.replace("ty", "tie") + "th": NUMBERS[word] for word in _TENS.split()}
ORDINALS |= {"next": 2, "but": 2, "forth": 4}  # "Next to last", "last but one".

COLOURS = (
    "black", "white", "gray", "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown",
)  # fmt: skip
RIVALS = (
    COLOURS,
    ("wooden", "metal", "plastic", "glass", "leather", "ceramic", "wicker"),
    ("striped", "plaid", "spotted", "floral", "plain"),
    ("round", "square", "triangular"),
    ("open", "closed"),
    ("empty", "full"),
    ("shiny", "matte", "rusty"),
    *((f"light {colour}", f"dark {colour}") for colour in COLOURS[2:]),
)
"""Attributes that can be seen. A thing has one of a group if it fits better than the others."""
SHADES = {"light": "light", "pale": "light", "dark": "dark", "deep": "dark"}
_OTHER_WORDS = {
    ("gray", "white"): "silver grayish greyish whitish",
    ("brown", "white"): "tan beige cream ivory khaki",
    ("yellow", "brown"): "gold golden blond blonde amber yellowish",
    ("red", "brown"): "maroon burgundy reddish",
    ("blue", "green"): "teal turquoise cyan aqua",
    ("blue", "black"): "navy",
    ("purple", "blue"): "indigo",
    ("purple", "pink"): "violet magenta lavender lilac mauve fuchsia purplish pinkish",
    ("red",): "crimson scarlet",
    ("green",): "greenish",
    ("blue",): "bluish",
    ("brown",): "brownish",
    ("wooden",): "wood",
    ("metal",): "metallic steel aluminum aluminium",
    ("plaid",): "checkered",
    ("floral",): "flowered flowery",
    ("round",): "circular",
    ("square",): "rectangular",
}
ATTRIBUTES: dict[str, tuple[str, ...]] = {word: (word,) for group in RIVALS for word in group}
ATTRIBUTES |= {word: meant for meant, words in _OTHER_WORDS.items() for word in _words(words)}

PEOPLE = _words("person man woman guy lady girl boy kid child baby player dude male female")
FURNITURE = _words("""
    chair armchair stool bench workbench sofa bed table desk counter countertop cabinet drawer shelf
    bookcase
""")
HARD_TO_SEE = _words("""
    wall floor ground ceiling room kitchen bathroom bedroom office hallway house area space surface
    air sky street road field grass snow water beach sand dirt sun shade distance row line group
    stack pile hand hair shoulder lap wrist time game tennis baseball other side corner edge end
    doorway entrance counter countertop ledge sill windowsill hall corridor lobby aisle warehouse
    lab garage yard garden park patio lawn sidewalk intersection head face tongue thumb knee foot
    position layer stuff trick focus
""")
"""Landmarks that have no outline. That the model does not see one says nothing."""
TOPS = _words("""
    shirt tshirt tee top blouse sweater sweatshirt hoodie jersey jacket coat suit outfit uniform
    clothes
""")
"""The garments that give a person as a whole their colour."""
GARMENTS = TOPS | _words("dress skirt pants trousers jeans shorts")
"""Everybody wears some, so a faint one counts. It is their colour that tells people apart."""
ON_THE_HEAD = _words(
    "hat cap helmet beanie glasses sunglasses eyeglasses spectacle goggles headband"
)

_IRREGULAR = {
    **{"people": "person", "men": "man", "women": "woman", "children": "child", "mice": "mouse"},
    **{"feet": "foot", "teeth": "tooth", "geese": "goose", "knives": "knife", "leaves": "leaf"},
    **{"shelves": "shelf", "loaves": "loaf", "scarves": "scarf", "calves": "calf", "buses": "bus"},
    **{"lenses": "lens", "tomatoes": "tomato", "potatoes": "potato", "mangoes": "mango"},
    **{"skis": "ski", "taxis": "taxi", "kiwis": "kiwi", "menus": "menu", "cacti": "cactus"},
}
_ENDING_IN_IE = _words("cookie pie tie brownie hoodie smoothie beanie veggie necktie movie die")
_ONE_THING = _words("""
    scissors glasses sunglasses eyeglasses goggles binoculars pants jeans shorts trousers leggings
    overalls forceps pliers tongs tweezers shears calipers headphones earphones stairs blinds
    clothes lens gas canvas thermos atlas asbestos series species fries gps
""")


def singular(noun: str) -> str:
    """`noun` itself if it is no plural, or names one thing as "scissors" does."""
    if noun in _IRREGULAR or noun in _ONE_THING or not re.search(r"\w[^sui]s$", noun):
        return _IRREGULAR.get(noun, noun)
    if noun.endswith("ies") and noun[:-1] not in _ENDING_IN_IE:
        return noun[:-3] + "y"
    return noun[:-2] if re.search(r"(?:[^a]x|ch|sh|ss)es$", noun) else noun[:-1]


def is_about_a_top(claim: Claim) -> bool:
    """As "in the white shirt" is."""
    landmarks = claim.landmarks[0].any_of if claim.relation is Relation.WITH else ()
    return any(one.is_landmark and one.name.split()[-1] in TOPS for one in landmarks[:1])


def is_shade(attribute: tuple[str, ...]) -> bool:
    return bool(attribute) and attribute[0].split()[0] in SHADES


def rivals_of(attribute: tuple[str, ...]) -> tuple[str, ...]:
    return next(group for group in RIVALS if attribute[0] in group)
