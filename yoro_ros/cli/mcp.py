"""`yoro mcp`: the node's requests, or a map file's, as tools for a language model.

It speaks over stdin and stdout, opens no port, and no tool takes a path.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Image
from mcp.types import ToolAnnotations
from pydantic import Field

from yoro_ros.cli import findings
from yoro_ros.cli.findings import Finding, MapFile, RunningNode
from yoro_ros.errors import InputError, YoroError

Query = Annotated[
    str, Field(description='In English: "the white mug", "all the cups on the table"')
]
Box = Annotated[
    tuple[float, float, float, float] | None,
    Field(description="x0, y0, x1, y1 in the camera's pixels"),
]

_INSTRUCTIONS = """A robot's sight. Each result's outcome is found, not_there or could_not_look;
the last says nothing about the object. If a thing is seen but not as described, the outcome is
not_there and `unconfirmed` has the words that did not hold. Positions are metres in `frame_id`."""
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    findings.add_options(parser)


def run(args: argparse.Namespace) -> None:
    with findings.opened(args, wait=False) as source:
        server_for(source).run("stdio")


def server_for(source: MapFile | RunningNode) -> MCPServer:
    server = MCPServer("yoro", instructions=_INSTRUCTIONS, log_level="WARNING")

    @server.tool(annotations=_READS)
    def where(query: Query) -> Finding:
        """Where something was seen, from the robot's memory. It need not be in view.

        Trust an object by its `status`, and by its `last_seen` against the reply's `stamp`. `seen`
        is in view now. `out_of_view` and `hidden` may have moved since. `missing` was looked for
        there and not found. `gone` lists those whose places were seen to be empty.
        """
        return _replying(query, lambda: source.where([query])[0])

    @server.tool(annotations=_READS)
    def inventory(names: tuple[str, ...] = ()) -> Finding:
        """All that the robot has seen and can name, with positions. `names` adds further names."""
        return _replying("", lambda: source.inventory(names))

    if isinstance(source, RunningNode):
        _add_camera_tools(server, source)
    return server


def _add_camera_tools(server: MCPServer, node: RunningNode) -> None:
    client, seconds = node.client, node.timeout

    @server.tool(annotations=_READS)
    def find(query: Query) -> Finding:
        """Look for something in the camera's view now. It has a position where there is depth."""
        return _replying(query, lambda: node.finding(client.ask(query, seconds)))

    @server.tool(annotations=_ADDS)
    def remember(name: str, description: str = "", box: Box = None) -> Finding:
        """Name an object in view, by a description that fits only it or by its box.

        The name then works in `find` and `where`.
        """
        return _replying(
            name, lambda: node.finding(client.remember(name, description, box, timeout=seconds))
        )

    @server.tool(annotations=_READS, structured_output=False)
    def picture(queries: tuple[Query, ...] = ()) -> list[Any]:
        """The camera's view now, with a box drawn on what each query finds."""
        try:
            result = client.picture(queries, seconds)
        except InputError as error:
            return [json.dumps([asdict(Finding.refused("", "invalid", str(error)))])]
        replies = [node.finding(one) for one in (result.instances if result.jpeg else [result])]
        text = json.dumps([*map(asdict, replies)])
        if not (result.jpeg and result.box):
            return [text]
        scale = "The picture may be shrunk. Every box is in the camera's {:.0f} x {:.0f} pixels."
        return [Image(data=result.jpeg, format="jpeg"), text, scale.format(*result.box[2:])]


def _replying(query: str, request: Callable[[], Finding]) -> Finding:
    try:
        return request()
    except YoroError as error:
        reason = "invalid" if isinstance(error, InputError) else "error"
        return Finding.refused(query, reason, str(error))
