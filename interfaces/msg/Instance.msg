# One object that a query means.

vision_msgs/Detection2D detection     # Its score, its box in the image's pixels, and any id that the map or a track has for it.
string label                          # The name that it matched: "mug", for the query "mug, chair".
vision_msgs/Detection3D detection_3d  # In metres in its header's frame. Size 0: see no_3d_reason.
string no_3d_reason                   # Empty, no_depth or no_transform.
sensor_msgs/Image mask                # If asked for: mono8 of the image's size, 255 on the object.
sensor_msgs/PointCloud2 points        # If asked for: its visible surface, as x, y, z and rgb.
string hint                           # Of a rival: what tells it from the others, as "the one on the left".
