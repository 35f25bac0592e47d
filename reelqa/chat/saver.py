"""Chats on disk: LangGraph checkpoints in SQLite, one a turn, each complete in itself."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import ormsgpack
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import ChannelVersions, Checkpoint, CheckpointMetadata, CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from pydantic import ValidationError

from reelqa.chat.turn import Turn
from reelqa.errors import StoreError

FILE_NAME = "chats.sqlite"


class _PlainData(JsonPlusSerializer):
    """A checkpoint holds only plain values, so one that names a class is refused, with nothing imported."""

    def __init__(self, path: Path) -> None:
        super().__init__(allowed_msgpack_modules=None)
        self._path = path

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        with suppress(ormsgpack.MsgpackDecodeError):
            if data[0] == "msgpack" and isinstance(checkpoint := ormsgpack.unpackb(data[1]), dict):
                return checkpoint
        raise _unreadable(self._path)


def _unreadable(path: Path) -> StoreError:
    return StoreError(f"A chat in {path} is damaged or from a newer reelqa. Upgrade, or move that file away.")


class TurnSaver(SqliteSaver):
    def __init__(self, home: Path) -> None:
        self.path = home.expanduser() / FILE_NAME
        with self._guarded():
            connection = sqlite3.connect(self.path, timeout=60, check_same_thread=False)
            connection.execute("PRAGMA secure_delete = ON")
        super().__init__(connection, serde=_PlainData(self.path))

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with self._guarded(), super().cursor(transaction) as cursor:
            yield cursor

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        """A question that failed or was cancelled leaves nothing behind."""
        return super().put(config, checkpoint, metadata, new_versions) if "turn" in new_versions else config

    def put_writes(self, *_: Any, **__: Any) -> None:
        """Half a turn is never resumed: the model-call cache already makes asking again cheap."""

    def turn_in(self, saved: CheckpointTuple) -> Turn:
        try:
            return Turn.model_validate_json(saved.checkpoint["channel_values"]["turn"])
        except (KeyError, ValidationError) as error:
            raise _unreadable(self.path) from error

    def threads(self, prefix: str) -> list[tuple[str, int, str, str]]:
        """(thread, turns, first checkpoint, last checkpoint), the latest first."""
        with self.cursor(transaction=False) as cursor:
            return cursor.execute(
                "SELECT thread_id, count(*), min(checkpoint_id), max(checkpoint_id) FROM checkpoints "
                "WHERE thread_id GLOB ? GROUP BY thread_id ORDER BY 4 DESC",
                (f"{prefix}*",),
            ).fetchall()

    def purge_log(self) -> None:
        """Deleted text would linger in the write-ahead log."""
        with self.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StoreError(
                f"The chats in {self.path} cannot be used: {error}. Check the disk's free space and the "
                "file's permissions, or move the file away."
            ) from error


def forget_video(home: Path, video_id: str) -> int:
    """Remove the turns that asked about or cited a video, from every chat. Returns how many.

    Other questions to a whole folder stay, less their traces, which may tell of any video that was tried.
    """
    if not (home.expanduser() / FILE_NAME).exists():
        return 0
    saver, removed = TurnSaver(home), 0
    with closing(saver.conn):
        for saved in list(saver.list(None)):
            turn, place = saver.turn_in(saved), saved.config["configurable"]
            if video_id in turn.video_ids.values():
                removed += 1
                with saver.cursor() as cursor:
                    cursor.execute(
                        "DELETE FROM checkpoints WHERE thread_id = ? AND checkpoint_id = ?",
                        (place["thread_id"], place["checkpoint_id"]),
                    )
            elif turn.video is None and turn.answer.trace:
                turn.answer.trace = []
                saved.checkpoint["channel_values"]["turn"] = turn.model_dump_json()
                parent = saved.parent_config or {"configurable": {**place, "checkpoint_id": None}}
                SqliteSaver.put(saver, parent, saved.checkpoint, saved.metadata, {})
        saver.purge_log()
    return removed
