# One object of the map.

string id                       # It stays the same, also after a restart. A track on the object has it too.
string label                    # The name that it matched.
float64 score
geometry_msgs/Point position    # Metres in the map's frame: the middle of the surface that was seen.
geometry_msgs/Vector3 size      # Metres along that frame's axes.
builtin_interfaces/Time last_seen
string status                   # seen, out_of_view, hidden, missing or gone.
geometry_msgs/Pose seen_from    # The camera's optical frame at its best view.
string hint                     # Of a rival: what tells it from the others, as "the one next to the book".
