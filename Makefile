# Every target does its own set-up, inside this folder. See docs/development.md.
PYTHON ?= python3
VENV ?= .venv
TENSORRT_VENV ?= .venv-tensorrt
JOBS ?= 3
BIN := $(VENV)/bin
PIP := -m pip install --disable-pip-version-check

# A sourced ROS would put its own rclpy and libraries in front of the wheels'. Hide it.
ifdef AMENT_PREFIX_PATH
unexport LD_LIBRARY_PATH
endif
unexport AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH PYTHONPATH RMW_IMPLEMENTATION
unexport ROS_DISCOVERY_SERVER ROS_DISTRO ROS_STATIC_PEERS _ROS_WHEELS_BOOTSTRAP_COMPLETE

.PHONY: demo setup lint test test-long test-gpu test-tensorrt

demo: setup
	$(BIN)/python tools/demo.py $(ARGS)

setup: $(VENV)/.yoro_interfaces

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n $(JOBS) --dist loadfile -m "not long" $(ARGS)

test-long: setup
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n $(JOBS) --dist loadfile -m long $(ARGS)

test-gpu: setup
	$(BIN)/python -m pytest -m gpu $(ARGS)

test-tensorrt: $(TENSORRT_VENV)/.packages
	$(TENSORRT_VENV)/bin/python -m pytest -m tensorrt test/tensorrt $(ARGS)

$(BIN)/pip $(TENSORRT_VENV)/bin/pip:
	$(PYTHON) -m venv $(@:/bin/pip=)

$(VENV)/.packages: setup.py tools/requirements-dev.txt tools/requirements-ros.txt | $(BIN)/pip
	$(BIN)/python $(PIP) torch==2.13.0 -e '.[train,test]' \
		-r tools/requirements-dev.txt -r tools/requirements-ros.txt
	touch $@

$(VENV)/.vision_msgs: tools/build_interfaces.py tools/requirements-ros.txt | $(VENV)/.packages
	$(BIN)/python tools/build_interfaces.py vision_msgs
	touch $@

$(VENV)/.yoro_interfaces: $(VENV)/.vision_msgs $(wildcard interfaces/*.* interfaces/*/*)
	$(BIN)/python tools/build_interfaces.py yoro_interfaces
	touch $@

# TensorRT for RTX builds engines without a GPU, but only beside the CUDA build of this torch.
$(TENSORRT_VENV)/.packages: setup.py | $(TENSORRT_VENV)/bin/pip
	$(TENSORRT_VENV)/bin/python $(PIP) torch==2.14.1 torch-tensorrt-rtx==2.14.0 -e '.[test]'
	touch $@
