# Every parameter at its default. Copy this file, change it, and pass it as params_file:=...
/**:
  ros__parameters:
    # These four are read when the node is configured.
    model: yoro-open                # a shipped name, or a model folder
    backend: auto                   # auto, tensorrt, cuda_graph, openvino, eager
    preset: auto                    # fast, balanced, accurate, full; auto looks closer where that pays
    objects: ""                     # the folder of remembered objects

    query: ""                       # one a line: "the left cup\nthe saucer"
    threshold: -1.0                 # negative: the model's own
    tracking: true
    follow: true                    # detections for every frame, carried between model runs
    max_instances: 0                # entries for each standing query; 0: as many as it means

    rotation: 0                     # degrees clockwise that make the image upright: 0, 90, 180, 270
    image_transport: auto           # auto, raw, compressed
    image_reliability: auto         # auto, reliable, best_effort
    max_rate: 0.0                   # looks a second; 0: no limit
    min_rate: 15.0                  # the diagnostics warn below it

    depth_tolerance: 0.05           # seconds between a depth stamp and its colour frame's
    assume_registered_depth: false  # accept depth whose frame_id is not the image's
    rectified: false                # true for a rectified image whose topic has no rect in its name
    off_centre: false               # accept a principal point far from the middle, as after a crop
    optical_frame: ""               # for 3D results, where the image's frame is not optical
    oriented_boxes: false           # 3D results are upright boxes around each object's points

    target_frame: ""                # of 3D results, such as base_link or map; "": the camera's
    transform_timeout: 0.5          # seconds to wait for the transform at an image's stamp
    track_memory: 60.0              # seconds for which an unseen track keeps its place there
    broadcast_frames: false         # a tf frame object_ID for each tracked object

    map: ""                         # a file for the object map, which needs depth and target_frame

    cameras: ""                     # such as "head,wrist"; then wrist.query overrides query, and so on

    thorough: false                 # every question gets the thorough look: seconds on a CPU
    ask_timeout: 5.0                # seconds
    watchdog_timeout: 60.0          # seconds for one frame, after which the node exits
    autostart: true
