# What the node says to one query.

uint8 COULD_NOT_LOOK=0  # This says nothing about the object; see reason.
uint8 FOUND=1
uint8 AMBIGUOUS=2       # Found, but the query asks for one thing and another fits it as well.
uint8 NOT_THERE=3

string query
string label            # What was looked for: "red cup", for "bring me the red cup".
uint8 outcome
string reason           # not_ready, no_image, no_depth, no_transform, invalid, busy, error or canceled.
string message          # For people: the cause of that reason and its cure, or what is elsewhere.
float64 score           # The best guess's, from 0 to 1. It is -1 if no image was looked at.
string[] unconfirmed    # For NOT_THERE, if the thing itself is seen: what the query says of it that is not.
Instance[] instances    # Best first. They are also there if only their 3D is missing.
Instance[] rivals       # For AMBIGUOUS: all in view that fit, the first included, each with a hint.
MapObject[] elsewhere   # Objects of the map that are meant, or fit as well, and are not found here. See their status.
Instance[] best_guess   # For NOT_THERE: the one that came nearest, if any did.
