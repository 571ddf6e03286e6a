"""Keeping ROS traffic on this machine, whatever the user's environment says."""

import os

# Each of these can name peers or interfaces elsewhere.
_WAYS_OUT = (
    "CYCLONEDDS_URI",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_ENVIRONMENT_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "ROS2_EASY_MODE",
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
    "ROS_SUPER_CLIENT",
)


def stay_on_loopback(domains: range = range(215, 232)) -> None:
    """Call it before `rclpy.init`. It holds for child processes too.

    The domain is one of our own, so a robot on this very machine hears nothing either.
    """
    for name in _WAYS_OUT:
        os.environ.pop(name, None)
    if "zenoh" in os.environ.get("RMW_IMPLEMENTATION", ""):  # Its router may lead anywhere.
        del os.environ["RMW_IMPLEMENTATION"]
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["SKIP_DEFAULT_XML_FILE"] = "1"  # Or Fast DDS reads one in the working directory.
    os.environ["ROS_DOMAIN_ID"] = str(domains[os.getpid() % len(domains)])
