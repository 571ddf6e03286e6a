"""`yoro mcp`: the node's requests, or a map file's, as tools for a language model.

It speaks over stdin and stdout, opens no port, and no tool takes a path.
"""

import argparse
import inspect
import json
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Image
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, Tool, ToolAnnotations
from pydantic import Field

from yoro_ros.cli import findings
from yoro_ros.cli.answers import Record, refusal
from yoro_ros.environment import explain_missing
from yoro_ros.errors import InputError, YoroError

Query = Annotated[
    str,
    Field(
        description='In English: "the white mug", "all the cups on the table", "what is on the '
        "shelf?\". An object's id is a noun too, and means that very one."
    ),
]
Id = Annotated[str, Field(description="An object's id, from an earlier result")]
Box = Annotated[
    list[float] | None, Field(description="Four numbers: x0, y0, x1, y1 in the camera's pixels")
]

_INSTRUCTIONS = """A robot's sight and its memory of objects. To fetch a thing: ask `where`; if that
is ambiguous, ask the person which; drive to the goal from `approach`; `find` its id there; and
`forget` it once it is picked up."""
_FIELDS = """
`outcome` is found, not_there or could_not_look. The last says nothing about the object, and
`message` has its cause and cure. `label` is what was looked for, `score` is from 0 to 1, and
`unconfirmed` has words of the query that did not hold or could not be checked. `instances` are the
objects found, each with its `id`, its `position` and `size` in metres in `frame_id`, and from the
camera its `box` in pixels. An `orientation` is the quaternion (x, y, z, w) of the axes of `size`:
the camera's, unless you ask for `oriented`. An object's `label` is a guess, so go by its `id`.
If `ambiguous`, do not guess: ask the person, with the `hint` of each of the `rivals`.
`elsewhere` has remembered objects that are meant, or fit as well, but are not found (`where` gives
their places); if there are any, what was found may be a look-alike.
`best_guess` did not fit, so never act on it
unasked. A remembered object has an `age`, the seconds since it was seen, and a `status`: seen (in
view now), out_of_view, hidden (behind something), missing (not found at its place) or gone (its
place is empty). `robot` is where the base stands: x, y, and yaw in radians. Empty fields are left
out."""
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_REMOVES = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)
# These would cost an agent many tokens, and tell it little.
_LEFT_OUT = ("covariance", "problem", "seen_from", "segmentation", "last_seen")
_NO_ROS = "; the server's command must source the workspace itself, as in docs/map.md"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    findings.add_options(parser)


def run(args: argparse.Namespace) -> None:
    server = _Server("yoro", instructions=_INSTRUCTIONS, log_level="WARNING")
    with ExitStack() as stack:
        source: Any = None
        try:
            source = stack.enter_context(findings.opened(args, wait=False))
        except ModuleNotFoundError as error:  # An agent never sees why a server did not start.
            server.fault = explain_missing(error) + _NO_ROS * (not args.map)
        _add_map_tools(server, source)
        if not args.map:
            _add_camera_tools(server, source)
        server.run("stdio")


class _Server(MCPServer):
    """It refuses unknown arguments, takes null as left out, and reports our errors in full."""

    fault = ""
    """Why no call can work, if none can."""

    async def list_tools(self) -> list[Tool]:
        for tool in (tools := await super().list_tools()):
            tool.input_schema["additionalProperties"] = False
            # Not every client shows the server's instructions to its model.
            tool.description = inspect.cleandoc(tool.description or "")
            tool.description += _FIELDS * (tool.name in ("where", "find"))
        return tools

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        for tool in (one for one in await self.list_tools() if one.name == name):
            if unknown := arguments.keys() - (known := tool.input_schema["properties"]):
                raise ToolError(f"{name} has no argument {min(unknown)!r}; use {', '.join(known)}")
        if self.fault:
            return _result(refusal("", "error", self.fault))
        given = {key: value for key, value in arguments.items() if value is not None}
        return await super().call_tool(name, given, context)


def _add_map_tools(server: MCPServer, source: findings.MapFile | findings.RunningNode) -> None:
    @server.tool(annotations=_READS)
    def where(query: Query) -> CallToolResult:
        """Where something was seen, from the robot's memory. It need not be in view."""
        return _reply(query, lambda: source.where([query])[0])

    @server.tool(annotations=_READS)
    def inventory(names: tuple[str, ...] = ()) -> CallToolResult:
        """All that the robot has seen and can name, with positions. `names` adds further names.

        The fields are those of `where`, and `gone` lists what is no longer at its place.
        """
        return _reply("", lambda: source.inventory(names))

    @server.tool(annotations=_READS)
    def approach(id: Id, distance: float = 0.8) -> CallToolResult:
        """Where the base can stand to face an object, `distance` metres from it. It does not drive.

        `goal` has x, y, and yaw in radians. It is on free floor, so it may be farther than asked.
        """
        return _reply(id, lambda: source.approach(id, distance))


def _add_camera_tools(server: MCPServer, node: findings.RunningNode) -> None:
    @server.tool(annotations=_READS)
    def find(
        query: Query, frame: str = "", oriented: bool = False, thorough: bool = False
    ) -> CallToolResult:
        """Look for something in the camera's view now. An id is surer than words, which can miss.

        `frame` is the tf frame to answer in, such as base_link. `oriented` gives a box for a grasp:
        `position` is its middle, and `size` its length, width and height. `thorough` looks harder.
        Each of those two takes seconds.
        """
        ask = partial(node.client.ask, target_frame=frame, masks=oriented, thorough=thorough)
        return _reply(query, lambda: node.record(ask(query, node.timeout)))

    @server.tool(annotations=_ADDS)
    def remember(name: str, id: Id = "", description: str = "", box: Box = None) -> CallToolResult:
        """Name an object, so that the name works in every query. `forget` undoes it.

        Give its `id`. If it has none, give its `box`, or a `description` that fits only it.
        """
        call: Any = partial(node.client.remember, id=id, timeout=node.timeout)
        return _reply(name, lambda: node.record(call(name, description, box)))

    @server.tool(annotations=_REMOVES)
    def forget(id: Id = "", name: str = "") -> CallToolResult:
        """Give an `id` to take that object out of the memory, as when the robot has picked it up.

        Give a `name` instead to take away only that name. The outcome is found if it was done.
        """
        call = partial(node.client.forget, name=name, timeout=node.timeout)
        return _reply(id or name, lambda: node.record(call(id)))

    @server.tool(annotations=_READS)
    def picture(queries: tuple[Query, ...] = ()) -> CallToolResult:
        """The camera's view now, with a numbered box on what each query finds, and on its rivals.

        Each query gets a result as from `find`, in which each object has its box's `number`.
        """
        try:
            view = node.client.picture(queries, node.timeout)
        except InputError as error:
            return _result(refusal("", "invalid", str(error)))
        if not (view.jpeg and view.box):
            return _result(node.record(view))
        scale = "The picture may be shrunk. Every box is in the camera's {:.0f} x {:.0f} pixels."
        answers = [_brief(node.record(one)) for one in view.instances]
        drawn = (thing for one in answers for thing in one.get("rivals", one.get("instances", ())))
        for number, thing in enumerate(drawn, start=1):
            thing["number"] = number
        texts = (json.dumps(answers), scale.format(*view.box[2:]))
        image = Image(data=view.jpeg, format="jpeg").to_image_content()
        return CallToolResult(
            content=[image, *(TextContent(text=text) for text in texts)],
            is_error=any("reason" in one for one in answers),
        )


def _reply(query: str, request: Callable[[], Record]) -> CallToolResult:
    try:
        return _result(request())
    except YoroError as error:
        reason = "invalid" if isinstance(error, InputError) else "error"
        return _result(refusal(query, reason, str(error)))


def _result(record: Record) -> CallToolResult:
    text = TextContent(text=json.dumps(brief := _brief(record)))
    return CallToolResult(content=[text], structured_content=brief, is_error="reason" in brief)


def _brief(record: Record) -> Any:
    def is_said(name: str, value: Any) -> bool:
        is_upright = name == "orientation" and value == [0, 0, 0, 1]
        return not (name in _LEFT_OUT or value in (None, "", []) or is_upright)

    return json.loads(
        json.dumps(record),
        parse_float=lambda text: round(float(text), 3),
        object_pairs_hook=lambda pairs: dict(pair for pair in pairs if is_said(*pair)),
    )
