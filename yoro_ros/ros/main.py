"""Entry point of `grounding_node`: signals, logging and the exit status.

It exits with 0 on Ctrl-C or SIGTERM, 2 on a mistake in the set-up, and 1 on a fault that only a
new process can mend. ROS is imported late, so that a missing library gets its cure named.
"""

import faulthandler
import gc
import logging
import os
import signal
import sys
import threading
import time
import traceback
from typing import TYPE_CHECKING, Any

from yoro_ros.environment import explain_missing
from yoro_ros.errors import FatalDeviceError, YoroError

if TYPE_CHECKING:
    from yoro_ros.ros.node.lifecycle import GrounderFactory, GroundingNode

_TIME_TO_STOP = 30.0
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def main(args: list[str] | None = None, grounder_factory: "GrounderFactory | None" = None) -> int:
    # A flag, not an exception: under `ros2 launch`, Ctrl-C arrives twice.
    interrupted = threading.Event()
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: interrupted.set())
    try:
        return _run(args, grounder_factory, interrupted)
    except Exception as error:
        message, status = _explain(error)
        print("grounding_node:", message, file=sys.stderr)
        return status
    finally:
        # Python drops its handlers as it exits, and launch sends SIGTERM after five seconds. Most
        # of that exit would be spent collecting the model libraries' objects.
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        gc.freeze()


def _run(args: list[str] | None, factory: "GrounderFactory | None", stop: threading.Event) -> int:
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from yoro_ros.ros.node.lifecycle import GroundingNode, load_grounder

    try:
        rclpy.init(args=args, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise YoroError(f"ROS refused the arguments or the parameter file: {error}") from error
    logging.getLogger("yoro_ros").setLevel(logging.INFO)
    node = GroundingNode(factory or load_grounder)
    logging.getLogger("yoro_ros").addHandler(_ToRosLog(node.get_logger()))
    status, executor = 0, SingleThreadedExecutor()
    executor.add_node(node)
    try:
        _spin(node, executor, stop)
    except Exception as error:
        message, status = _explain(error)
        node.get_logger().fatal(message)
    faulthandler.dump_traceback_later(_TIME_TO_STOP, exit=True)
    patience = 0.1 if node.worker.loading or status else 2.0
    _finish_calls(node, executor)
    ended = node.stop(patience)
    time.sleep(0.1)  # Lets the last replies leave.
    node.destroy_node()
    rclpy.try_shutdown()
    if not ended or status == 1:
        # An orderly exit would wait for the model's native code or a broken GPU, or abort.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    faulthandler.cancel_dump_traceback_later()
    return status


def _finish_calls(node: "GroundingNode", executor: Any) -> None:
    """A service's or an action's outcome leaves only while the executor spins."""
    node.give_up()
    busy_at = started = time.monotonic()
    while (now := time.monotonic()) - busy_at < 0.2 and now - started < 2:
        busy_at = now if node.open_calls else busy_at
        executor.spin_once(0.02)


def _spin(node: "GroundingNode", executor: Any, stop: threading.Event) -> None:
    from yoro_ros.pipeline.worker import LOAD_TIMEOUT_SECONDS

    armed_at, armed_for = 0.0, 0.0
    while not stop.is_set():
        # The node's watchdog is Python, which native code can freeze by keeping the interpreter's
        # lock. This one is a C thread: unless it is put off in time, it exits with status 1.
        limit = LOAD_TIMEOUT_SECONDS if node.worker.loading else node.settings.watchdog_timeout + 3
        if limit != armed_for or time.monotonic() - armed_at > 1:
            faulthandler.dump_traceback_later(limit, exit=True)
            armed_at, armed_for = time.monotonic(), limit
        executor.spin_once()


def _explain(error: Exception) -> tuple[str, int]:
    """One line for the user, and the exit status."""
    if isinstance(error, ModuleNotFoundError):
        return explain_missing(error), 2
    line = " ".join(str(error).split())
    if isinstance(error, YoroError):
        return line, 2
    if not isinstance(error, FatalDeviceError | TimeoutError):
        traceback.print_exception(error)
    return f"exiting, to be restarted: {line}", 1


class _ToRosLog(logging.Handler):
    """Sends the package's log, such as which back end it chose and why, to /rosout."""

    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


if __name__ == "__main__":
    sys.exit(main())
