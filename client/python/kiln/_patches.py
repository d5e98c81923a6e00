"""The routines on the patches of images. An image is [..., channel, height, width]."""

from typing import Any

import numpy as np

from kiln._array import Array, Input, as_array
from kiln._blas_call import Argument, call

Pair = int | tuple[int, int]

# Channels, the kernel's height and width, and the result's.
_COLUMNS = "cuvyx"


def _geometry(
    image: Input, kernel: Any, padding: Pair, stride: Pair, dilation: Pair, flip: bool
) -> dict[str, Any]:
    """The sizes and the Patches message, as keywords of `call`."""
    shape = as_array(image).shape
    if len(shape) < 3:
        raise ValueError(f"an image is [..., channel, height, width], not of the shape {shape}")
    named = {"kernel": kernel, "padding": padding, "stride": stride, "dilation": dilation}
    pairs = {name: np.broadcast_to(pair, 2) for name, pair in named.items()}
    reach = pairs["dilation"] * (pairs["kernel"] - 1) + 1
    room = shape[-2:] + 2 * pairs["padding"] - reach
    if min(pairs["stride"]) < 1 or min(room) < 0:
        raise ValueError("the stride must be positive, and the kernel must fit the padded image")
    extents = [*pairs["kernel"], *(room // pairs["stride"] + 1)]
    patches = {name: pair.tolist() for name, pair in pairs.items()}
    return {
        "sizes": dict(zip("uvyx", map(int, extents), strict=True)),
        "messages": {
            "patches": {**patches, "channels": shape[-3], "image": shape[-2:], "flip": flip}
        },
    }


def im2col(
    image: Input,
    kernel: Pair,
    *,
    padding: Pair = 0,
    stride: Pair = 1,
    dilation: Pair = 1,
    flip: bool = False,
) -> Any:
    """The patches, as [..., channel, kernel row, kernel column, result row, result column]."""
    arguments = [Argument("image", image, "chw"), Argument("columns", None, _COLUMNS, "write")]
    return call("IM2COL", arguments, **_geometry(image, kernel, padding, stride, dilation, flip))


def col2im(
    columns: Input,
    image: Array,
    *,
    padding: Pair = 0,
    stride: Pair = 1,
    dilation: Pair = 1,
    flip: bool = False,
) -> Any:
    """Adds the patches to the image, each where `im2col` took it."""
    kernel = as_array(columns).shape[-4:-2]
    arguments = [Argument("columns", columns, _COLUMNS), Argument("image", image, "chw", "update")]
    return call("COL2IM", arguments, **_geometry(image, kernel, padding, stride, dilation, flip))


def convgemm(
    image: Input,
    kernels: Input,
    *,
    padding: Pair = 0,
    stride: Pair = 1,
    dilation: Pair = 1,
    flip: bool = False,
) -> Any:
    """Correlates the image with kernels [kernel, channel, row, column]; `flip` convolves."""
    shape = as_array(kernels).shape
    if len(shape) != 4:
        raise ValueError(f"kernels are [kernel, channel, row, column], not of the shape {shape}")
    geometry = _geometry(image, shape[2:], padding, stride, dilation, flip)
    geometry["messages"]["patches"]["kernels"] = shape[0]
    arguments = [
        Argument("image", image, "chw"),
        Argument("kernels", kernels, "ocuv"),
        Argument("result", None, "oyx", "write"),
    ]
    return call("CONVGEMM", arguments, **geometry)
