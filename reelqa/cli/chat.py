"""`reelqa chat`."""

from typing import Annotated, Any

import typer

from reelqa.cli.options import VideosPath, with_settings


@with_settings
def chat(
    path: VideosPath,
    latest: Annotated[bool, typer.Option("--continue", "-c", help="Go on with the latest chat.")] = False,
    resume: Annotated[str | None, typer.Option(help="Go on with this chat.", metavar="ID")] = None,
    list_chats: Annotated[bool, typer.Option("--list", help="List the past chats about PATH.")] = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Talk about videos. Follow-ups such as "why?" and "what happened after that?" work."""
    from reelqa.cli.chat_session import ChatSession

    session = ChatSession(path, settings)
    if list_chats:
        session.list_chats()
        return
    if latest or resume:
        session.resume(resume or "")
    raise typer.Exit(session.run())
