"""Messages whose field `data` goes past protobuf, which would copy it twice more each way."""

from collections.abc import Iterator, Sequence

from kiln._messages import Message, Request, Response

_CHUNK_BYTES = 2 << 20
# Below this protobuf is quicker.
_SMALL_FRAME_BYTES = 1 << 16
_VARINT, _DELIMITED = 0, 2
_DATA_TAG = Response.DESCRIPTOR.fields_by_name["data"].number << 3 | _DELIMITED


def _varint(value: int) -> bytes:
    return bytes([value & 127 | 128]) + _varint(value >> 7) if value > 127 else bytes([value])


def _read_varint(frame: bytes, start: int) -> tuple[int, int]:
    """Gives the value, and where it ends."""
    if frame[start] < 128:
        return frame[start], start + 1
    high, end = _read_varint(frame, start + 1)
    return high << 7 | frame[start] & 127, end


def frames_of(request: Message, data: Sequence[memoryview]) -> Iterator[bytes]:
    """The request and its data, which must not all be empty."""
    head = request.SerializeToString()
    for part in data:
        for start in range(0, len(part), _CHUNK_BYTES):
            chunk = part[start : start + _CHUNK_BYTES]
            yield b"".join([head, _varint(_DATA_TAG), _varint(len(chunk)), chunk])
            head = Request(id=request.id).SerializeToString()


def parse_response(frame: bytes) -> tuple[Message, bytes | memoryview]:
    """Gives the response, which may lack its data, and the data."""
    start = 0
    while len(frame) - start >= _SMALL_FRAME_BYTES:
        tag, end = _read_varint(frame, start)
        if tag != _DATA_TAG and tag & 7 != _VARINT:
            break
        value, end = _read_varint(frame, end)
        if tag == _DATA_TAG:
            head = frame[:start] + frame[end + value :]
            return Response.FromString(head), memoryview(frame)[end : end + value]
        start = end
    response = Response.FromString(frame)
    return response, response.data
