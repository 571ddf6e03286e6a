# The wording of pseudo-queries. `(a|b|)` is a choice; repeating an option makes it likelier.
# `before` goes in front of the noun and `after` behind it, in terse queries. `long` follows the
# noun in full sentences, and `alone` stands for the whole query. An option that begins with `~`
# may be true where the others are false, so a false twin never has it.

selectors:
  left: &side
    before: "({side}|{side}|{side}|{side}|{side}|{side}|far {side}|far {side}|{side}most|{side} most|{side} side)"
    after: >-
      (on {side}|on {side}|on {side}|on {side}|on {side}|on the {side}|on the {side}|{side}|at {side}|on far {side}|far {side}|to the {side}|on {side} side|(furthest|farthest) {side}|to the far {side}|all the way {side}|first from {side})
    long: >-
      (on the {side}|on the {side}|on the {side}|to the {side}|on the far {side}|on the {side} side|(on|at|in) the {side}( side| hand side|) of the (picture|image|photo|frame)|(furthest|farthest) (to the |){side}|(that is|which is|located) on the {side}|(to the|on the) {side} of the (others|rest))
    alone: "({side}|far {side}|far {side}|{side}most|on the {side}|{side} side)"
  right: *side
  top:
    before: "(top|top|top|upper|topmost|highest|very top)"
    after: "(on top|at top|at the top|top|up top)"
    long: "(at the top|on top|(at|near) the top of the (picture|image|photo)|that is highest)"
    alone: "(top|on top|very top|highest)"
  bottom:
    before: "(bottom|bottom|bottom|lower|lowest|very bottom)"
    after: "(on bottom|at bottom|at the bottom|bottom|down low)"
    long: "(at the bottom|on the bottom|(at|near) the bottom of the (picture|image|photo))"
    alone: "(bottom|at the bottom|very bottom|lowest)"
  middle:
    before: "(middle|middle|middle|center|central)"
    after: "(in middle|in the middle|in the middle|in center|middle|center)"
    long: "(in the middle|in the middle|in the center|in the (middle|center) of the (picture|image|photo))"
    alone: "(middle|center|in the middle)"
  front:
    before: "(front|front|front|closest|closest|nearest|closer|near|foreground|frontmost|main)"
    after: "(in front|in front|in front|in the front|up front|front|closest to (us|camera|you|me)|nearest (us|camera)|in foreground)"
    long: "(in front|in the front|in the foreground|(closest|nearest|closer) to (the camera|the camera|us|the viewer)|in the front of the (picture|image|photo))"
    alone: "(front|closest|in front|nearest|closest to us)"
  back:
    before: "(back|back|far|farthest|furthest|rear|background)"
    after: "(in back|in back|in the back|in background|behind|back|(farthest|furthest) (away|from us)|far away)"
    long: "(in the back|in the background|in the background|(farthest|furthest|further) (from the camera|away|back)|behind the other( one|s|))"
    alone: "(back|in back|farthest|behind)"
  top left: &top_corner
    before: "(top|top|upper|back) {side}( corner||||)"
    after: "(|in |in the |on |at )(top|top|upper) {side}( corner||)"
    long: "(in|at|on) the (top|upper) {side}( corner|)( of the (picture|image|photo)||)"
    alone: "(top|top|upper) {side}( corner|)"
  top right: *top_corner
  bottom left: &bottom_corner
    before: "(bottom|bottom|bottom|lower|front) {side}( corner||||)"
    after: "(|in |in the |on |at )(bottom|bottom|lower|front) {side}( corner||)"
    long: "(in|at|on) the (bottom|bottom|lower|front) {side}( corner|)( of the (picture|image|photo)||)"
    alone: "(bottom|bottom|lower) {side}( corner|)"
  bottom right: *bottom_corner
  big: {before: "(big|big|large|large|bigger|larger|biggest|largest)", alone: "(big|biggest|largest)"}
  small: {before: "(small|small|little|smaller|smaller|smallest|tiny)", alone: "(small|smaller|smallest)"}
  tall: {before: "(tall|taller|tallest)", alone: "(tall|tallest)"}
  dark: {before: "(dark|darker|darker|darkest)", alone: "(dark|darker|darkest)"}
  light: {before: "(light|lighter|lighter|lighter colored)", alone: "(light|lighter|lightest)"}
  ordinal:
    around: "{nth} {head} (from|from|from the|from the|in from the|on) {side}"
    after: "{nth} (from|from|from the) {side}"
    long: "(that is |||){nth} from the {side}"
    alone: "{nth} (from|from|from the) {side}"

facts:
  colour:
    before: "{value}(|||||||||| colored)"
    after: "(in |){value}"
    long: "(that is|which is) {value}"
    alone: "{value}"
  top: &clothes
    before: "{value} {item}"
    after: "(in {value}|in {value}|in {value} {item}|in {value} {item}|{value} {item}|with {value} {item}|wearing {value}|wearing {value} {item}|in the {value} {item})"
    long: "(in {a_item}|in {a_item}|in {a_item}|wearing {a_item}|wearing {a_item}|with {a_item}|(in|with) the {value} {item}|in {value}|wearing {value}|dressed in {value}|with {a_item} on|(who is |is )wearing {a_item})"
    alone: "({value} {item}|{value} {item}|{value} {item}|{value} {item}|{value}|in {value})"
  bottom: &garment
    before: "{value} {item}"
    after: "(in |in |with |wearing |){value} {item}"
    long: "(in|in|wearing|wearing|with) {a_item}"
    alone: "{value} {item}"
  garment:
    after: "(in|in|with|wearing) {item}"
    long: "(in|in|wearing) {a_item}"
  accessory:
    after: "(with {value} {item}|with {value} {item}|in {value} {item}|wearing {value} {item}|{value} {item}|with {value} {item} on)"
    long: "(with {a_item}|wearing {a_item}|wearing {a_item}|in {a_item}|with {a_item} on|who has {a_item})"
  beard: {before: bearded, after: "with (a |)beard", long: with a beard}
  hair:
    before: "{value} (haired|hair)"
    after: "(with |){value} hair"
    long: "(with|with|who has) {value} hair"
    alone: "{value} hair"
  without:
    after: "(without|with no|no|not wearing) {value}"
    long: "(without|not wearing|who is not wearing) {a_value}"
  pose:
    before: "{value}"
    after: "{value}"
    long: "(||who is |that is ){value}"
    alone: "{value}"
  partial:
    before: "(partial|partial|partial|cut off|half|part of|edge of|barely visible)"
    after: "(cut off|partly showing|half out of frame|on the edge)"
    long: "(that is (partly |)cut off|(that is |)only partly (visible|in the picture)|at the edge of the (picture|frame))"

# Other ways to say an attribute.
synonyms:
  gray: "(gray|gray|grey|grey)"
  brown: "(brown|brown|brown|brown|brown|~tan)"
  blond: "(blond|blonde|blonde|light)"
  gray hair: "(gray|grey|white)"
  dark hair: "(dark|dark|black|brown)"
  striped: "(striped|striped|striped|stripe)"
  plaid: "(plaid|plaid|checkered)"
  standing: "(standing|standing|standing|standing up)"
  sitting: "(sitting|sitting|sitting down|seated)"
  lying: "(lying down|laying down|laying)"
  shirt: "(shirt|shirt|shirt|shirt|shirt|shirt|shirt|t-shirt|t shirt|top)"
  jacket: "(jacket|jacket|coat)"
  sweater: "(sweater|sweater|sweatshirt|shirt)"
  jersey: "(jersey|uniform|shirt)"
  cap: "(cap|hat|baseball cap)"
  sunglasses: "(sunglasses|sunglasses|shades|glasses)"
  gray vehicle: "(~silver|~silver|gray|grey)"
  brown furniture: "(brown|brown|~wooden|~wood)"

relations:
  next_to: "(next to|next to|next to|next to|beside|near|by|close to|~closest to|~nearest) {it}"
  left_of: "(to the left of|to the left of|left of|on the left of|on the left side of) {it}"
  right_of: "(to the right of|to the right of|right of|on the right of|on the right side of) {it}"
  between: "(between|between|in between) {it} and {other}"
  above: "(above|above|over) {it}"
  below: "(under|under|below|below|beneath|underneath) {it}"
  behind: "(behind|behind|behind|behind|just behind|in back of) {it}"
  in_front_of: "in front of {it}"
  "on": "(on|on|on|on top of|sitting on|lying on) {it}"
  in: "(in|in|inside) {it}"
  at: "(at|sitting at|seated at) {it}"
  carries: "(with {it} on it|with {it} on it|with {it}|that {it} is on|under {it}|holding {it})"
  contains: "(with {it}|with {it} in it|of {it}|containing {it}|holding {it})"
  holding: "(holding|holding|holding|holding|with|with|carrying) {it}"
  held_by: "((being |)held by {it}|(that |){it} is holding|in the hand of {it})"
  riding: "(riding|riding|on|on|riding on) {it}"
  ridden_by: "((being |)ridden by {it}|(that |){it} is (riding|on)|with {it} on it|under {it})"
  sitting_on: "(sitting on|sitting on|sitting in|on|seated on) {it}"
  seat_of: "((that |which |){it} is sitting (on|in)|with {it} (sitting |)(on|in) it|under {it})"
  part_of: "(of|of|on) {it}"
  has: "with {it}"
  place: "(on|in) {it}"

# What holding or riding a thing is otherwise called.
actions:
  cell phone: "((talking |)on (the|a) phone|using a (cell |)phone|looking at a phone)"
  tennis racket: "(playing tennis|swinging a racket|about to hit the ball)"
  baseball bat: "(batting|swinging a bat|at bat|playing baseball)"
  baseball glove: "(playing baseball|wearing a glove)"
  frisbee: "(playing frisbee|(catching|throwing) a frisbee)"
  remote: "(playing a video game|using a (remote|controller))"
  laptop: "(using|working on|looking at|typing on) a laptop"
  book: "reading( a book|)"
  umbrella: "(under|standing under|walking with) an umbrella"
  toothbrush: "brushing (their |)teeth"
  pizza: &eating "(eating|eating {it}|about to eat {it})"
  sandwich: *eating
  donut: *eating
  hot dog: *eating
  banana: *eating
  cup: &drinking "(drinking|drinking from {it}|with a drink)"
  wine glass: *drinking
  skis: "(skiing|on skis)"
  snowboard: snowboarding
  skateboard: "(skateboarding|skating|doing a (skateboard |)trick)"
  surfboard: "(surfing|riding a wave)"

# Verbs that people put before a relation, by the head's role.
stances:
  person: "(standing|who is|that is|is)"
  animal: "(standing|walking|that is|which is)"
  mount: "(standing|that is)"
  vehicle: "(parked|that is|which is|driving)"
  thing: "(that is|which is|sitting|placed|located|is)"

statement:
  first: "(The|The|The|the) {subject} {verb} (||||||located ){place}"
  further: "( | | |, | and | and |. It is ){place}"
  end: "(.|.|)"

frames:
  terse: "({query}|{query}|{query}|{query}|{query}|{query}|the {query})"
  long: >-
    ({a_query}|{a_query}|{a_query}|{a_query}|{a_query}|{a_query}|{a_query}|the {query}|the {query}|the {query}|the {query}|the {query}|the {query}|{query}|{query}|{query}|{query}|({a_query}|the {query}|(this is|there is|a picture of) {a_query})|({a_query}|the {query}|{a_query} (in the (picture|image|photo)|that can be seen)))
  command: >-
    (where is|(|||please |can you |could you |robot, )(find|find|look at|look for|point (to|at)|go to|locate|show me|track|move to|approach)|(please |)(find|look at|go to)) the {query}(||||| please| for me|.)
  fetch: >-
    (|||please |can you |could you |I need you to )(pick up|pick up|pick up|grab|get|take|bring me|hand me|give me|fetch|pass me|find) the {query}(||||| please| for me|.)
