<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS profile for the process that PUBLISHES large images: the camera driver, or ros2 bag play.

      export FASTDDS_DEFAULT_PROFILES_FILE=$(ros2 pkg prefix yoro_ros)/share/yoro_ros/config/large_images.xml
      export FASTRTPS_DEFAULT_PROFILES_FILE=$FASTDDS_DEFAULT_PROFILES_FILE

  Kilted and later read the first variable, and Humble and Jazzy the second.

  The default shared-memory segment is 512 kB, less than one 640x480 colour frame, so best-effort
  frames overwrite their own fragments. The segment belongs to the publisher. This one holds two
  1080p frames, and three such processes fit the 64 MB of /dev/shm that Docker gives a container.
  For 4K frames make it four times as large.
-->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>large_shared_memory</transport_id>
        <type>SHM</type>
        <segment_size>16777216</segment_size>
      </transport_descriptor>
      <transport_descriptor>
        <transport_id>udp</transport_id>
        <type>UDPv4</type>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="large_images" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>large_shared_memory</transport_id>
          <transport_id>udp</transport_id>
        </userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
