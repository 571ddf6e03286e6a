"""A camera driver in a process of its own: NAMESPACE RELIABILITY WIDTH HEIGHT. 10 FPS."""

import signal
import sys
import time

import rclpy
from blobs import scene
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from yoro_ros.ros.messages import image_message

namespace, reliability, width, height = sys.argv[1:]
stop = []
signal.signal(signal.SIGTERM, lambda *_: stop.append(True))
rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
node = rclpy.create_node("camera", namespace=namespace)
qos = QoSProfile(depth=5, reliability=ReliabilityPolicy[reliability.upper()])
publisher = node.create_publisher(Image, "image", qos)
frame = image_message(scene((int(width), int(height))), Header(frame_id=f"{reliability} {width}"))
while not stop:
    frame.header.stamp = node.get_clock().now().to_msg()
    publisher.publish(frame)
    time.sleep(0.1)
node.destroy_node()
rclpy.shutdown()
