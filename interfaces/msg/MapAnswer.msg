# What the map says to one query. The outcomes are those of Answer.

uint8 COULD_NOT_LOOK=0  # This says nothing about the object; see reason.
uint8 FOUND=1
uint8 AMBIGUOUS=2
uint8 NOT_THERE=3

string query
string label            # What was looked for: "red cup", for "bring me the red cup".
uint8 outcome
string reason           # As in Answer, or no_map if the node keeps none.
string message          # For people: the cause of that reason and its cure, or what is elsewhere.
float64 score           # The best guess's, from 0 to 1. It is -1 for COULD_NOT_LOOK.
string[] unconfirmed    # For NOT_THERE, if the thing itself was seen: what the query says of it that was not.
MapObject[] instances   # Best first.
MapObject[] gone        # What fitted the query until its place was seen to be empty.
MapObject[] rivals      # For AMBIGUOUS: all that fit, the first included, each with a hint.
MapObject[] elsewhere   # Those of the gone that are meant, or fit as well as what is left.
MapObject[] best_guess  # For NOT_THERE: the one that came nearest, if any did.
