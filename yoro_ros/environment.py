"""What to tell a user whose Python lacks a package that the command needs."""

import sys

TRAINING_EXTRA = {"accelerate", "matplotlib", "pydantic", "rosbags", "scipy", "tensorboard"}
BUILD_INTERFACES = "build it: python -m colcon build --base-paths src src/yoro_ros/interfaces"


def explain_missing(error: ModuleNotFoundError) -> str:
    """One line with the cause and the cure."""
    package = (error.name or "a package").split(".")[0]
    cause = f"{package} is not installed for {sys.executable}"
    if package in TRAINING_EXTRA:
        return f"this command needs {package}; in the checkout, run: pip install '.[train]'"
    if package == "mcp":
        return "this command needs mcp; in the checkout, run: pip install '.[mcp]'"
    if package == "rclpy":
        return f"{cause}; source ROS 2 first: source /opt/ros/DISTRO/setup.bash"
    if package == "yoro_interfaces":
        return f"{cause}; {BUILD_INTERFACES}"
    if package.endswith(("_msgs", "_srvs", "_interfaces")):
        return f"{cause}; run: sudo apt install ros-$ROS_DISTRO-{package.replace('_', '-')}"
    # colcon writes its own Python into each executable, whichever environment is active later.
    return (
        f"{cause}. If it is in a virtual environment, activate that, delete build/yoro_ros and "
        "install/yoro_ros, and rebuild with: python -m colcon build. "
        "Otherwise see docs/install.md"
    )
