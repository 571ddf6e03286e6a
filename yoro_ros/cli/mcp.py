"""`yoro mcp`: the node's requests, or a map file's, as tools for a language model.

It speaks over stdin and stdout, opens no port, and no tool takes a path.
"""

import argparse
import json
from collections.abc import Callable
from contextlib import ExitStack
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
    str, Field(description='In English: "the white mug", "all the cups on the table"')
]
Box = Annotated[
    list[float] | None, Field(description="Four numbers: x0, y0, x1, y1 in the camera's pixels")
]

_INSTRUCTIONS = """A robot's sight. Each result's outcome is found, not_there or could_not_look;
the last says nothing about the object, and its `message` has the cause and the cure. `label` is
what was looked for. If a thing is seen but not as described, the outcome is not_there and
`unconfirmed` has the words that did not hold. If `ambiguous`, another object fits as well.
Positions are metres in `frame_id`."""
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_LEFT_OUT = ("covariance", "problem")  # They would cost an agent many tokens, and tell it little.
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
        """Where something was seen, from the robot's memory. It need not be in view.

        Trust an object by its `status`, and by its `age`, the seconds since it was seen. `seen`
        is in view now. `out_of_view` and `hidden` may have moved since. `missing` was looked for
        there and not found. `gone` lists those whose places were seen to be empty.
        """
        return _reply(query, lambda: source.where([query])[0])

    @server.tool(annotations=_READS)
    def inventory(names: tuple[str, ...] = ()) -> CallToolResult:
        """All that the robot has seen and can name, with positions. `names` adds further names."""
        return _reply("", lambda: source.inventory(names))


def _add_camera_tools(server: MCPServer, node: findings.RunningNode) -> None:
    @server.tool(annotations=_READS)
    def find(query: Query) -> CallToolResult:
        """Look for something in the camera's view now. It has a position where there is depth."""
        return _reply(query, lambda: node.record(node.client.ask(query, node.timeout)))

    @server.tool(annotations=_ADDS)
    def remember(name: str, description: str = "", box: Box = None) -> CallToolResult:
        """Name an object in view, by a description that fits only it or by its box.

        The name then works in `find` and `where`.
        """
        given: Any = (name, description, box)
        return _reply(name, lambda: node.record(node.client.remember(*given, timeout=node.timeout)))

    @server.tool(annotations=_READS)
    def picture(queries: tuple[Query, ...] = ()) -> CallToolResult:
        """The camera's view now, with a box drawn on what each query finds."""
        try:
            view = node.client.picture(queries, node.timeout)
        except InputError as error:
            return _result(refusal("", "invalid", str(error)))
        if not (view.jpeg and view.box):
            return _result(node.record(view))
        scale = "The picture may be shrunk. Every box is in the camera's {:.0f} x {:.0f} pixels."
        answers = [_brief(node.record(one)) for one in view.instances]
        texts = (json.dumps(answers), scale.format(*view.box[2:]))
        image = Image(data=view.jpeg, format="jpeg").to_image_content()
        return CallToolResult(
            content=[image, *(TextContent(text=text) for text in texts)],
            is_error=any(one["reason"] for one in answers),
        )


def _reply(query: str, request: Callable[[], Record]) -> CallToolResult:
    try:
        return _result(request())
    except YoroError as error:
        reason = "invalid" if isinstance(error, InputError) else "error"
        return _result(refusal(query, reason, str(error)))


def _result(record: Record) -> CallToolResult:
    text = TextContent(text=json.dumps(brief := _brief(record)))
    return CallToolResult(content=[text], structured_content=brief, is_error=bool(brief["reason"]))


def _brief(record: Record) -> Any:
    return json.loads(
        json.dumps(record),
        parse_float=lambda text: round(float(text), 3),
        object_hook=lambda one: {name: one[name] for name in one if name not in _LEFT_OUT},
    )
