"""The one place that opens a video, with FFmpeg held to local files of real video formats."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition, Stream
from av.video.stream import VideoStream

from reelqa.errors import VideoError
from reelqa.video.files import require_file, unreadable

StreamT = TypeVar("StreamT", bound=Stream)

# FFmpeg picks a format by content, so a playlist named .mp4 would open the files and URLs it lists.
_RESTRICTIONS = {
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,flv,live_flv,asf,ogg,mxf,gif,dv,yuv4mpegpipe,"
    "h264,hevc,mpegvideo,m4v,ivf",
    "protocol_whitelist": "file",
}
# PyAV 18 raises on tags that are not UTF-8 unless told otherwise; 19 accepts them and has no such argument.
_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    require_file(path)
    try:
        # A relative name with a colon would be taken for a protocol.
        container: InputContainer = av.open(
            str(path.absolute()), container_options=dict(_RESTRICTIONS), **_TAGS
        )
    except PermissionError as error:
        raise unreadable(path, error) from error
    except av.FFmpegError as error:
        raise VideoError(f"{path} {_why_not_opened(path)}") from error
    with container:
        try:
            yield container
        finally:
            # PyAV frees a decoder while it holds the GIL. If FFmpeg logs through Python, a thread that is
            # still decoding then waits for the GIL for ever. Flushing lets such threads finish first.
            for stream in container.streams.video:
                if stream.codec_context:
                    stream.codec_context.flush_buffers()


def _why_not_opened(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(16)
    if head.startswith((b"#EXTM3U", b"ffconcat")):
        return "is a playlist, not a video. Name the video files that it lists."
    if head[4:8] == b"ftyp":
        return (
            "is an MP4 or MOV file whose index is missing or damaged, as after an unfinished recording "
            "or download. Copy or download it again."
        )
    return "is not a video in a supported format. Name a video file, such as an MP4, MOV, MKV, WebM or AVI."


def video_stream(container: InputContainer, path: Path) -> VideoStream:
    """The stream a player would show: the default one, else the largest, and never cover art."""
    footage = [stream for stream in container.streams.video if not stream.disposition & _NOT_FOOTAGE]
    if not footage:
        raise VideoError(f"{path} has no video track, only sound or still pictures. Name a video file.")
    decodable = [stream for stream in footage if stream.codec_context]
    if not decodable:
        raise VideoError(f"{path} uses a video codec that FFmpeg cannot decode. Convert it to H.264.")
    stream = max(
        decodable,
        key=lambda stream: (_is_default(stream), stream.codec_context.width * stream.codec_context.height),
    )
    stream.codec_context.thread_type = "AUTO"
    return stream


def audio_stream(container: InputContainer) -> AudioStream | None:
    decodable = [stream for stream in container.streams.audio if stream.codec_context]
    return max(decodable, key=_is_default, default=None)


def _is_default(stream: Stream) -> bool:
    return bool(stream.disposition & Disposition.default)


def read_packets(container: InputContainer, *streams: StreamT) -> Iterator["av.Packet[StreamT]"]:
    """Packets that hold data, up to the end of the file or the point where it stops making sense."""
    try:
        for packet in container.demux(*streams):
            if packet.size:
                yield packet  # type: ignore[misc]
    # PyAV raises IndexError at the end of a file in which a new stream appeared midway.
    except (av.InvalidDataError, IndexError):
        return
    except av.FFmpegError as error:
        raise VideoError(
            f"{container.name} could not be read to its end ({error.strerror}). Copy or download it again."
        ) from error


def decode_packet(
    stream: VideoStream, packet: "av.Packet[VideoStream] | None", number: int = 0
) -> list[av.VideoFrame]:
    """Feed the decoder, or drain it with None. A frame's `pts` is the `number` of its own packet.

    Real timestamps can be missing, repeated or in the wrong order, so they cannot identify a frame.
    """
    if packet is not None:
        packet.pts, packet.dts = number, None
    try:
        return stream.codec_context.decode(packet)
    except MemoryError:
        raise
    except av.FFmpegError:
        # Callers notice the frame that a damaged packet fails to give.
        return []
