"""The English that the parser knows. Any other word is taken for a noun, or a verb by its ending.

In the tables, spaces part the entries and a hyphen joins the words of one.
"""

import re
from enum import Enum, auto

from yoro_ros.language.reading import Measure, Order, Relation


def _words(text: str) -> frozenset[str]:
    return frozenset(entry.replace("-", " ") for entry in text.split())


class Kind(Enum):
    NOUN = auto()
    NAME = auto()  # Remembered or taught, so that its words mean nothing else.
    ONE = auto()  # It stands for a noun that is said elsewhere.
    THING = auto()
    ADJECTIVE = auto()
    ATTRIBUTE = auto()
    DETERMINER = auto()
    ALL = auto()
    NUMBER = auto()
    ORDINAL = auto()
    PLACE = auto()
    PREPOSITION = auto()
    OF = auto()
    OWNER = auto()
    VERB = auto()
    IS = auto()
    THAT = auto()
    IT = auto()
    SPEAKER = auto()
    NOT = auto()
    AND = auto()
    STOP = auto()
    FILLER = auto()


_PREPOSITIONS = {
    Relation.NEAR: """next-to next near near-to nearby close-to beside by alongside adjacent-to
        adjacent around surrounded-by among amongst along along-side close-by neighboring
        parallel-to""",
    Relation.ABOVE: "above over over-top-of",
    Relation.BELOW: "below under underneath beneath",
    Relation.BEHIND: "behind in-back-of beyond past",
    Relation.FRONT: "in-front-of before",
    Relation.BETWEEN: "between in-between inbetween",
    Relation.ON: "on in inside inside-of within into onto upon atop on-top-of from off riding",
    Relation.AT: "at against touching attached-to connected-to covering held-by worn-by across",
    Relation.WITH: """with has have having holding holds wearing wears carrying carries containing
        contains hold wear contain dressed-in filled-with full-of covered-in covered-with
        without with-out with-or-o missing lacking""",
    Relation.APART: "opposite across-from facing away-from far-from outside outside-of",
    None: "to toward towards for than as like through about after",
}
RELATIONS = {word: one for one, words in _PREPOSITIONS.items() for word in _words(words)}

_FIRST_BY = {
    Order(Measure.ACROSS): "left leftmost left-most left-to-right",
    Order(Measure.ACROSS, True): "right rightmost right-most right-to-left last final",
    Order(Measure.ACROSS, True, 2): "penultimate last-but-one next-to-last",
    Order(Measure.DOWN): "topmost top-most highest higher uppermost top-to-bottom",
    Order(Measure.DOWN, True): "bottommost bottom-most lowest lowermost bottom-to-top",
    Order(Measure.SIZE): "smallest smaller tiniest littlest",
    Order(Measure.SIZE, True): "biggest bigger largest larger longest",
    Order(Measure.HEIGHT): "shortest shorter",
    Order(Measure.HEIGHT, True): "tallest taller",
    Order(Measure.WIDTH): "narrowest narrower thinnest thinner",
    Order(Measure.WIDTH, True): "widest wider",
    Order(Measure.DISTANCE): "nearest nearer closest closer frontmost front-most",
    Order(Measure.DISTANCE, True): "farthest farther furthest further rearmost most-distant",
    Order(Measure.DOWN, loose=True): "top upper",
    Order(Measure.DOWN, True, loose=True): "bottom lower",
    Order(Measure.DISTANCE, loose=True): "front foreground",
    Order(Measure.DISTANCE, True, loose=True): "back rear background far",
    Order(Measure.OFF_CENTRE, loose=True): "middle center central centered centermost",
}
ORDERS = {word: order for order, words in _FIRST_BY.items() for word in _words(words)}

_UNITS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty"""
_RANKS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_TENS = "thirty forty fifty sixty seventy eighty ninety hundred"
NUMBERS = {word: n for n, word in enumerate(_UNITS.split(), 1)} | {"both": 2, "dozen": 12}
NUMBERS |= {"half a dozen": 6, "thousand": 1000}
NUMBERS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 3)}
ORDINALS = {word: n for n, word in enumerate(_RANKS.split(), 1)}
ORDINALS |= {word.replace("ty", "tie") + "th": NUMBERS[word] for word in _TENS.split()}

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
)
"""Attributes that can be seen. A thing has one of a group if it fits better than the others."""
_OTHER_WORDS = {
    ("gray", "white"): "silver grayish greyish whitish",
    ("brown", "white"): "tan beige cream ivory khaki off-white",
    ("yellow", "brown"): "gold golden blond blonde amber yellowish",
    ("red", "brown"): "maroon burgundy reddish",
    ("blue", "green"): "teal turquoise cyan aqua",
    ("blue", "black"): "navy navy-blue",
    ("purple", "blue"): "indigo",
    ("purple", "pink"): "violet magenta lavender lilac mauve fuchsia purplish pinkish",
    ("red",): "crimson scarlet",
    ("green",): "greenish lime-green olive-green mint-green",
    ("blue",): "bluish sky-blue royal-blue baby-blue",
    ("brown",): "brownish",
    ("wooden",): "wood",
    ("metal",): "metallic steel stainless-steel aluminum aluminium",
    ("plaid",): "checkered",
    ("floral",): "flowered flowery",
    ("round",): "circular",
    ("square",): "rectangular",
}
ATTRIBUTES: dict[str, tuple[str, ...]] = {word: (word,) for group in RIVALS for word in group}
ATTRIBUTES |= {word: meant for meant, words in _OTHER_WORDS.items() for word in _words(words)}

NOUNS_TOO = _words("orange glass light wood cream square plastic metal")
USED_ON = _words("cleaner glue screw saw cutter detector punch polish filler chisel scraper")
"""The word before these says what they are for: "wood glue" is not wooden."""
OF_A_PART = _words("handled framed rimmed haired capped lidded labeled topped legged sleeved")
"""The colour before these is not that of the whole thing."""
STANCES = _words("""
    located placed situated positioned kept put found mounted installed hung stacked sits sit
    sat sitting setting stands standing rests resting lies lying lays laying hangs hanging leans
    leaning
""")
"""Before a preposition they say no more than "is"."""
CONJUNCTIONS = _words("while when whilst although until")
"""Their clauses are about something else: "on the left when you face the wall"."""
_KINDS = {
    Kind.NOUN: """
        right-angle left-turn right-turn left-arrow right-arrow up-arrow down-arrow first-aid
        all-purpose all-terrain side-table end-table side-mirror first-floor second-floor
        third-floor second-hand do-not non-stick non-slip tank-top counter-top table-top stove-top
        desk-top lap-top back-pack white-board black-board white-wine red-wine ice-cream
        entertainment-center pick-up-truck close-up on-off see-through post-it on-or-off off-switch
        shut-off cut-off make-up washing-up pull-up roll-up end-effector end-cap end-mill two-way
        one-way salt-and-pepper hook-and-loop no-parking no-smoking no-entry usb-a holding-tank
        grab-bar i-beam green-tea black-tea red-bull orange-juice brown-sugar black-pepper
        cream-jug cream-cheese
        ring spring string bearing housing casing coupling fitting bushing tubing railing ceiling
        building painting drawing clothing dressing packaging opening awning swing wing sling
        earring bedding shelving icing frosting topping washing dining cutting filing vending
        folding recycling drying ironing rolling shopping parking frying cooling sewing measuring
        charging living watering cleaning writing reading bed shed sled seed""",
    Kind.ONE: "one ones others",
    Kind.THING: "thing things object objects item items anything something everything whatever",
    Kind.ADJECTIVE: """big large small little tiny huge tall short long thin thick wide narrow flat
        clean dirty wet dry old new young dark light bright pale clear transparent
        half-full half-empty upside-down""",
    Kind.ATTRIBUTE: " ".join(word.replace(" ", "-") for word in ATTRIBUTES),
    Kind.DETERMINER: """the a an my your our his her its their this these those some any another
        several many few""",
    Kind.ALL: "all every each how-many",
    Kind.NUMBER: " ".join(word.replace(" ", "-") for word in NUMBERS.keys() - {"one"}),
    Kind.ORDINAL: " ".join(ORDINALS),
    Kind.PLACE: " ".join(word.replace(" ", "-") for word in ORDERS)
    + " side hand-side corner edge end",
    Kind.PREPOSITION: " ".join(word.replace(" ", "-") for word in RELATIONS),
    Kind.OF: "of out-of",
    Kind.VERB: " ".join(STANCES) + " apart-from-the-others",
    Kind.IS: "is are was were be can-be being been has-been have-been appears",
    Kind.THAT: "that which who whose where",
    Kind.IT: "it them they he she him nobody",
    Kind.SPEAKER: "i you we me us can-you can-i can-we you-can i-can",
    Kind.NOT: """not no non never neither nor without except except-for excluding other-than
        rather-than instead-of apart-from aside-from besides ignore ignoring as-opposed-to
        save-for minus skip with-the-exception-of with-out missing lacking nowhere no-longer
        avoid forget unless with-or-o""",  # The last is how "w/o" is spelled out.
    Kind.AND: "and or but , &",
    Kind.STOP: ". ; ? !",
    Kind.FILLER: """please thanks thank-you hello hi hey ok okay yes now there here just very most
        directly immediately slightly almost also only other way all-the-way up down out away
        color colored in-color shaped made-of counting starting going coming visible currently
        exactly at-least does do could would will then what either extreme immediate direct else
        again too same somewhat somewhere roughly partially partly completely really quite mostly
        nearly fully freshly carefully gently slowly quickly kindly did may might should if whether
        pls plz thx sorry actually no-wait let let-us any-idea your-task your-goal your-job
        more-than i-mean whichever how how-far come-across came-across whereabouts whereabouts-of
        location-of position-of pose-of coordinates-of last-known any-sign-of which-room what-room
        in-which-room in-your-map on-your-map in-the-map the-map-for your-map in-your-memory
        your-memory anywhere still recently today yesterday yet earlier lately usually ever already
        gone when-did at-the-moment this-morning so-far last-time seen 3d-position-of
        barely together neatly a-bit leave-the-others not-the-others leave-the-rest
        any-chance let-me-know let-us-know wait-until wait-for """
    + " ".join(CONJUNCTIONS),
}
KINDS = {word: kind for kind, words in _KINDS.items() for word in _words(words)}

SLIPS = {
    **{"teh": "the", "hte": "the", "th": "the", "tha": "the", "adn": "and", "nad": "and"},
    **{"fo": "of", "ot": "to", "si": "is", "nxt": "next", "lft": "left", "bleu": "blue"},
    **{"wit": "with", "wth": "with", "infront": "in front", "ontop": "on top", "nto": "not"},
    **{"forth": "fourth", "rite": "right", "behing": "behind", "lets": "let us", "whos": "who is"},
    **{"whats": "what is", "thats": "that is", "theres": "there is"},
    **{"someone": "a person", "somebody": "a person"},
}
"""Those that are too short or too common to be told from words."""

CORRECTIONS = _words("no no-wait sorry actually i-mean")

GAZING = _words("looking staring pointing smiling waving")
"""What follows these and "at" may be anywhere."""

NO_NOUNS = _words("""
    find get grab fetch show locate detect bring give take identify want need see grasp retrieve
    collect
""")
FETCHING = NO_NOUNS - {"see"} | _words("pick lift hand pass count look search point track")
"""Where a query has several verbs, the first of these asks for its subject."""
COMMANDS = NO_NOUNS | FETCHING | _words("go move drive navigate walk reach approach check try")
PHRASAL_VERBS = _words("""
    turn-on turn-off turn-to turn-toward turn-towards switch-off head-to head-toward head-towards
    hold-on go-over go-back bring-back take-back get-back give-back come-to return-to
""")
GIVING = _words("give hand pass bring show get fetch")
MOVING = _words("move push slide drag transfer")
PLACING = _words("put place drop throw toss pour insert set stack lay hang")
"""What follows these in "put the cup in the sink" is not so yet."""
UNITS = _words("mm cm inch meter metre liter litre ml kg gram oz ounce gallon pound volt amp pin")
DESCRIBING = _words("""
    heavy cute nice pretty ugly fancy ripe fresh rotten cold hot warm soft hard fluffy furry fuzzy
    broken cheap expensive favorite favourite giant massive skinny fat smooth rough sharp spare
    single modern antique vintage decorative colorful multi blurry curved sturdy
""")
"""Adjectives where they come before another. The "hot" of "hot dog" is a part of its name."""
DISTANCES = _words("meter metre foot")
WAYS_OUT = _words("door doorway window wall entrance exit")
"""Things are counted from these, while a book "from the shelf" is on it."""
PEOPLE = _words("person man woman guy lady girl boy kid child baby player dude male female")
PICTURES = _words("picture photo frame screen")
VIEW = PICTURES | _words("image pic scene view room shot")
VIEWERS = _words("camera viewer robot")
AMOUNTS = _words("piece slice stack pile pair set bunch group row line couple sheet part half roll")
HARD_TO_SEE = _words("""
    wall floor ground ceiling room kitchen bathroom bedroom office hallway house area space surface
    air sky street road field grass snow water beach sand dirt sun shade distance row line group
    stack pile hand hair shoulder lap wrist time game tennis baseball other side corner edge end
    doorway entrance counter countertop ledge sill windowsill hall corridor lobby aisle warehouse
    lab garage yard garden park patio lawn sidewalk intersection head face tongue thumb knee foot
    position layer stuff trick focus
""")
"""Landmarks that have no outline. That the model does not see one says nothing."""
GARMENTS = _words("""
    shirt tshirt tee top blouse sweater sweatshirt hoodie jersey jacket coat suit dress
    skirt pants trousers jeans shorts outfit uniform clothes
""")
"""Everybody wears some, so a faint one counts. It is their colour that tells people apart."""
ON_THE_HEAD = _words(
    "hat cap helmet beanie glasses sunglasses eyeglasses spectacle goggles headband"
)
_ALSO_WORN = _words("mask beard vest apron sleeve wetsuit pant tie scarf glove shoe boot")
WORN = GARMENTS | ON_THE_HEAD | _ALSO_WORN
PARTS = _words("""
    handle lid cap knob button switch rim spout neck base stem blade tip label logo strap zipper
    wheel tire tyre door window windshield mirror seat saddle headlight engine tank handlebar pedal
    bumper fender roof hood leg armrest backrest cushion drawer shelf screen keyboard key port plug
    cable cord hinge lock latch head face eye ear nose mouth hair arm hand foot paw tail wing beak
    horn trunk collar sleeve pocket visor shade bulb leaf pot nozzle trigger lever dial lens
""")
"""These lie within their whole, as the coffee in "the cup of the coffee" need not."""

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
    overalls pliers tongs tweezers shears calipers headphones earphones stairs blinds clothes
    lens gas canvas thermos atlas asbestos series species fries gps
""")


def singular(noun: str) -> str:
    """`noun` itself if it is no plural, or names one thing as "scissors" does."""
    if noun in _IRREGULAR or noun in _ONE_THING or not re.search(r"\w[^sui]s$", noun):
        return _IRREGULAR.get(noun, noun)
    if noun.endswith("ies") and noun[:-1] not in _ENDING_IN_IE:
        return noun[:-3] + "y"
    return noun[:-2] if re.search(r"(?:[^a]x|ch|sh|ss)es$", noun) else noun[:-1]


def rivals_of(attribute: tuple[str, ...]) -> tuple[str, ...]:
    return next(group for group in RIVALS if attribute[0] in group)
