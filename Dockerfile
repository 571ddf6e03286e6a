# This file has not been built. It follows docs/install.md.
#
#   docker build -t yoro_ros .
#   docker run --rm -it --network host --ipc host --user $(id -u):$(id -g) -v yoro_home:/home/yoro yoro_ros \
#       ros2 launch yoro_ros grounding.launch.py image_topic:=/camera/image_raw query:="the left cup"
#
# For a desktop GPU, build with --build-arg TORCH="torch==2.14.* torch-tensorrt==2.14.*" and run with
# --gpus all.
#
# Fast DDS sends images through shared memory, which needs --ipc host and does not cross users: give
# --user the camera's user. Without --user the node takes UDP, which is slower but hears any user.
FROM ros:jazzy
SHELL ["/bin/bash", "-c"]
ARG TORCH="torch --index-url https://download.pytorch.org/whl/cpu"

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-venv ros-jazzy-vision-msgs \
    && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv --system-site-packages /opt/yoro
ENV PATH=/opt/yoro/bin:$PATH
RUN pip install --no-cache-dir $TORCH

WORKDIR /ws
COPY . src/yoro_ros
RUN pip install --no-cache-dir './src/yoro_ros[train,mcp]' -r src/yoro_ros/config/ros-pins.txt \
    && source /opt/ros/jazzy/setup.bash \
    && python -m colcon build --base-paths src src/yoro_ros/interfaces

# Any user can write the caches and the logs here, and torch needs a user's name.
RUN install -d -m 1777 /home/yoro
ENV HOME=/home/yoro USER=yoro

ENTRYPOINT ["/bin/bash", "-c", "source /ws/install/setup.bash \
    && if [ $EUID = 0 ]; then export FASTDDS_BUILTIN_TRANSPORTS=${FASTDDS_BUILTIN_TRANSPORTS:-UDPv4}; fi \
    && exec \"$@\"", "--"]
CMD ["ros2", "launch", "yoro_ros", "grounding.launch.py"]
