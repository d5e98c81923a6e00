"""Several steps that run as one job."""

import dataclasses
import functools
import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from kiln import _transform
from kiln._array import Array, Input, as_array
from kiln._client import Client
from kiln._jobs import common_type, complex_type, compute, split_batch
from kiln._layout import Shape
from kiln._messages import DTYPES, Job, Message, Request, complex_of, to_dict, type_of
from kiln._transport import Transport


@dataclasses.dataclass(frozen=True, eq=False)
class Plan:
    """Steps on arrays of one shape and type, whose intermediate results stay on the device.

    Each method that adds a step checks it with the daemon and returns a new plan, with its own copy
    of the step's operand. Calling the plan runs it; further leading axes of its input are a batch.
    """

    _client: Client = dataclasses.field(repr=False)
    input_shape: Shape
    input_dtype: np.dtype[Any]
    output_shape: Shape
    output_dtype: np.dtype[Any]
    _steps: tuple[dict[str, Any], ...] = dataclasses.field(default=(), repr=False)
    _operands: tuple[tuple[Array, np.dtype[Any]], ...] = dataclasses.field(default=(), repr=False)

    def __call__(self, x: Input, out: Array | None = None) -> Any:
        array = as_array(x)
        leading = array.ndim - len(self.input_shape)
        if leading < 0 or array.shape[leading:] != self.input_shape:
            raise ValueError(f"the plan takes the shape {self.input_shape}, not {array.shape}")
        if not np.can_cast(array.dtype, self.input_dtype, "same_kind"):
            raise TypeError(f"the plan takes {self.input_dtype}, not {array.dtype}")
        array, batch, item = split_batch(array, leading, self.input_dtype)
        job = Job(
            problem=self._problem_for(item) if "strides" in item else self._problem, batch=batch
        )
        shape = array.shape[:leading] + self.output_shape
        inputs = [(array, self.input_dtype), *self._operands]
        return compute(job, inputs, shape, self.output_dtype, out, self._client)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def fft(self, s: Any = None, axes: Any = -1, norm: str | None = None) -> "Plan":
        """`s` and `axes` are those of `fftn`, but the default is the last axis."""
        return self._widened()._transformed("COMPLEX", False, s, axes, norm)

    def ifft(self, s: Any = None, axes: Any = -1, norm: str | None = None) -> "Plan":
        return self._widened()._transformed("COMPLEX", True, s, axes, norm)

    def rfft(self, s: Any = None, axes: Any = -1, norm: str | None = None) -> "Plan":
        return self._transformed("REAL_TO_COMPLEX", False, s, axes, norm)

    def irfft(self, s: Any = None, axes: Any = -1, norm: str | None = None) -> "Plan":
        return self._widened()._transformed("COMPLEX_TO_REAL", True, s, axes, norm)

    def dct(
        self,
        type: int = 2,
        s: Any = None,
        axes: Any = -1,
        norm: str | None = None,
        inverse: bool = False,
    ) -> "Plan":
        return self._transformed(f"DCT{type}", inverse, s, axes, norm)

    def dst(
        self,
        type: int = 2,
        s: Any = None,
        axes: Any = -1,
        norm: str | None = None,
        inverse: bool = False,
    ) -> "Plan":
        return self._transformed(f"DST{type}", inverse, s, axes, norm)

    def matmul(self, matrix: Input, left: bool = False) -> "Plan":
        """x @ matrix, or with `left` matrix @ x."""
        array = as_array(matrix)
        plan = self._widened() if array.dtype.kind == "c" else self
        product = {"matrix": {"shape": array.shape}, "matrix_on_left": left}
        return plan._then({"product": product}, array)

    def scale(self, factor: complex) -> "Plan":
        plan = self._widened() if np.iscomplexobj(factor) else self
        return plan._pointwise("SCALE", value=complex_of(factor))

    def multiply(self, operand: Input, conjugate: bool = False) -> "Plan":
        """The operand is broadcast against x, and shared by the batch."""
        return self._combined("MULTIPLY_CONJUGATE" if conjugate else "MULTIPLY", operand)

    def add(self, operand: Input) -> "Plan":
        return self._combined("ADD", operand)

    def magnitude(self) -> "Plan":
        return self._pointwise("MAGNITUDE")

    def power(self) -> "Plan":
        """The square of the magnitude."""
        return self._pointwise("POWER")

    def astype(self, dtype: DTypeLike) -> "Plan":
        """From complex to real it keeps the real part."""
        return self._pointwise("CONVERT", type=type_of(np.dtype(dtype)))

    def activation(self, name: str) -> "Plan":
        """One of "relu", "gelu", "sigmoid" and "tanh"."""
        return self._pointwise(activation_op(name))

    def bake(self, batch: int = 1) -> "Plan":
        """Compiles the plan now, and has the daemon keep it for as long as this object lives."""

        def retain(transport: Transport) -> None:
            session = transport.session
            plan_id = session.call(Request(create_plan={"problem": self._problem})).plan_id
            weakref.finalize(self, session.defer, Request(release_plan={"plan_id": plan_id}))
            session.call(Request(describe={"job": self._job(batch), "bake": True}))

        self._client.repeating(retain)
        return self

    def describe(self, batch: int = 1, source: bool = False) -> dict[str, Any]:
        """The passes, scratch, tuning choices and, if asked for, the kernels' source."""
        request = Request(describe={"job": self._job(batch), "source": source})
        return to_dict(self._client.call(request).description)

    def tune(self, batch: int = 1) -> list[dict[str, Any]]:
        """Times the plan's variants, and has the daemon keep the winners. It needs an admin."""
        timings = []

        def collect(response: Message, _: object) -> None:
            if response.HasField("timing"):
                timings.append(to_dict(response.timing))

        self._client.transport().call(Request(tune={"job": self._job(batch)}), collect)
        return timings

    @functools.cached_property
    def _problem(self) -> Message:
        return self._problem_for({"shape": self.input_shape})

    def _problem_for(self, item: dict[str, Any]) -> Message:
        pipeline = {"type": type_of(self.input_dtype), "input": item, "steps": self._steps}
        return Job(problem={"pipeline": pipeline}).problem

    def _job(self, batch: int) -> Message:
        return Job(problem=self._problem, batch=batch, device=self._client.options.device)

    def _then(self, step: dict[str, Any], operand: Array | None = None) -> "Plan":
        operands = self._operands
        if operand is not None:
            operands += ((operand.astype(self.output_dtype), self.output_dtype),)
        plan = dataclasses.replace(self, _steps=(*self._steps, step), _operands=operands)
        result = plan.describe()["operands"][-1]
        if result["type"] not in DTYPES:
            raise TypeError("NumPy has no complex type of 16-bit parts: convert to float32 first")
        return dataclasses.replace(
            plan, output_shape=tuple(result["shape"]), output_dtype=DTYPES[result["type"]]
        )

    def _pointwise(self, op: str, **fields: Any) -> "Plan":
        return self._then({"pointwise": {"op": op, **fields}})

    def _combined(self, op: str, operand: Input) -> "Plan":
        array = as_array(operand)
        plan = self._widened() if array.dtype.kind == "c" else self
        return plan._then(
            {"pointwise": {"op": op, "operand": {"shape": array.shape or (1,)}}}, array
        )

    def _widened(self) -> "Plan":
        if self.output_dtype.kind == "c":
            return self
        return self.astype(complex_type(common_type(self.output_dtype)))

    def _transformed(self, kind: str, inverse: bool, s: Any, axes: Any, norm: str | None) -> "Plan":
        lengths, chosen = _transform.many_axes(kind, self.output_shape, s, axes)
        if not chosen:
            return self
        fields = _transform.Transform(kind, inverse, norm).fields()
        shape = _transform.with_lengths(self.output_shape, lengths, chosen)
        return self._then({"fft": {**fields, "shape": shape, "axes": chosen}})


def activation_op(name: str) -> str:
    if name not in ("relu", "gelu", "sigmoid", "tanh"):
        raise ValueError(
            f'the activation must be "relu", "gelu", "sigmoid" or "tanh", not {name!r}'
        )
    return name.upper()
