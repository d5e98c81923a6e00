"""The protocol's messages, made from descriptors, which suit every version of protobuf."""

from importlib import resources
from typing import Any, TypeAlias

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Message: TypeAlias = Any

_POOL = descriptor_pool.DescriptorPool()
_DESCRIPTORS = resources.files("kiln").joinpath("protocol.binpb").read_bytes()
for _file in descriptor_pb2.FileDescriptorSet.FromString(_DESCRIPTORS).file:
    _POOL.Add(_file)


def _class_of(name: str) -> Any:
    return message_factory.GetMessageClass(_POOL.FindMessageTypeByName(f"kiln.v1.{name}"))


Request = _class_of("Request")
Response = _class_of("Response")
ExecuteRequest = _class_of("ExecuteRequest")
ExecuteResponse = _class_of("ExecuteResponse")
Job = _class_of("Job")

# By the numbers of the enum Type. NumPy has no complex32 and no bfloat16.
DTYPES: dict[int, np.dtype[Any]] = {
    0: np.dtype(np.float32),
    1: np.dtype(np.float64),
    2: np.dtype(np.complex64),
    3: np.dtype(np.complex128),
    4: np.dtype(np.float16),
    7: np.dtype(np.int64),
}
_TYPES = {dtype: number for number, dtype in DTYPES.items()}


def type_of(dtype: np.dtype[Any]) -> int:
    if dtype not in _TYPES:
        raise TypeError(f"Kiln does not compute in {dtype}")
    return _TYPES[dtype]


def complex_of(value: complex) -> dict[str, float]:
    value = complex(value)
    return {"real": value.real, "imag": value.imag}


def to_dict(message: Message) -> dict[str, Any]:
    """Every field of a report, as plain Python values."""

    def plain(value: Any) -> Any:
        if isinstance(value, str | int | float):
            return value
        if hasattr(value, "DESCRIPTOR"):
            return to_dict(value)
        if hasattr(value, "items"):
            return {key: plain(item) for key, item in value.items()}
        return [plain(item) for item in value]

    return {field.name: plain(getattr(message, field.name)) for field in message.DESCRIPTOR.fields}
