cmake_minimum_required(VERSION 3.16)
project(yoro_interfaces)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)
find_package(vision_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Answer.msg
  msg/Instance.msg
  msg/MapAnswer.msg
  msg/MapObject.msg
  srv/Approach.srv
  srv/Forget.srv
  srv/Ground.srv
  srv/Inventory.srv
  srv/Picture.srv
  srv/Remember.srv
  srv/Where.srv
  action/Find.action
  DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs std_msgs vision_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
