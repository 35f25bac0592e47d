"""`reelqa serve` and `reelqa mcp`."""

from typing import Annotated, Any

import typer

from reelqa.cli.options import VideosPath, with_settings
from reelqa.errors import import_extra


@with_settings
def serve(
    path: VideosPath,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(envvar="REELQA_WEB_TOKEN", help="Default: a random one, if one is needed.")
    ] = None,
    *,
    settings: dict[str, Any],
) -> None:
    """Serve a page to watch, search and chat about videos in a browser."""
    import_extra("reelqa.web.server", "web").serve(path, settings, host, port, token)


@with_settings
def mcp(path: VideosPath, *, settings: dict[str, Any]) -> None:
    """Give other agents tools over these videos, as an MCP server on stdio."""
    from reelqa import Library

    import_extra("reelqa.mcp_server", "mcp").build_server(Library(path, **settings)).run()
