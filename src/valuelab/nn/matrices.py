"""Products of matrices so small that a BLAS call would be mostly overhead.

Blocks of the result are summed in LLVM's own vectors, which become AVX2, AVX-512 or NEON as the machine
allows. Each public function has a plain NumPy body, which says what its compiled form does.
"""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from valuelab.arrays import Floats
from valuelab.jit import compiles_to, inline

LANES = 8  # A matrix's width must be a multiple of this.
_MATRIX = types.Array(types.float32, 2, "A")
_LANE = ir.IntType(32)


@inline
def padded(width: int) -> int:
    return (width + LANES - 1) & -LANES


def aligned_zeros(size: int) -> Floats:
    """Zeros that begin on a cache line, so that no vector straddles two."""
    spare = np.zeros(size + 16, np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + size]


@intrinsic
def _view(_typing: Any, array: Any, start: Any, shape: Any) -> Any:
    kind = _MATRIX if len(shape) == 2 else types.float32[::1]

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        source, view = (
            context.make_array(array)(context, builder, arguments[0]),
            context.make_array(kind)(context, builder),
        )
        sizes, four = cgutils.unpack_tuple(builder, arguments[2]), cgutils.intp_t(4)
        view.data, view.itemsize = builder.gep(source.data, [arguments[1]]), four
        view.shape, view.nitems = arguments[2], functools.reduce(builder.mul, sizes)
        view.strides = cgutils.pack_array(builder, [*(builder.mul(size, four) for size in sizes[1:]), four])
        return view._getvalue()

    return kind(array, types.intp, types.UniTuple(types.intp, len(shape))), generate


@compiles_to(lambda array, start, size: _view(array, start, (size,)), inlined=True)
def vector(array: Floats, start: int, size: int) -> Floats:
    """A stretch of a contiguous array."""
    return array.reshape(-1)[start : start + size]


@compiles_to(lambda array, start, rows, cols: _view(array, start, (rows, cols)), inlined=True)
def matrix(array: Floats, start: int, rows: int, cols: int) -> Floats:
    return vector(array, start, rows * cols).reshape(rows, cols)


class _Cursor:
    """While code is being generated: a place in a matrix, which can be moved and read as a vector."""

    def __init__(self, builder: Any, address: Any, strides: Any) -> None:
        self.builder, self.address, self.strides = builder, address, strides

    @classmethod
    def of(cls, context: Any, builder: Any, value: Any) -> "_Cursor":
        array = context.make_array(_MATRIX)(context, builder, value)
        return cls(
            builder,
            builder.bitcast(array.data, cgutils.voidptr_t),
            cgutils.unpack_tuple(builder, array.strides),
        )

    def moved(self, down: Any = 0, right: Any = 0) -> "_Cursor":
        address = self.address
        for count, stride in zip((down, right), self.strides, strict=True):
            offset = self.builder.mul(_whole(count), stride)
            address = self.builder.gep(address, [offset], inbounds=True)
        return _Cursor(self.builder, address, self.strides)

    def load(self, kind: Any) -> Any:
        return self.builder.load(self.builder.bitcast(self.address, kind.as_pointer()), align=4)

    def store(self, value: Any) -> None:
        self.builder.store(value, self.builder.bitcast(self.address, value.type.as_pointer()), align=4)


def _whole(count: Any) -> Any:
    return cgutils.intp_t(count) if isinstance(count, int) else count


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_LANE, len(lanes))(lanes))


def _product_block(height: int, lanes: int) -> Any:
    """An intrinsic that sets out[row : row + height, col : col + lanes] to that block of the product."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        a, b, out = (_Cursor.of(context, builder, value) for value in arguments[:3])
        row, col, depth, floor = arguments[3:]
        a, b, out = a.moved(down=row), b.moved(right=col), out.moved(row, col)
        zero = ir.VectorType(ir.FloatType(), lanes)(None)

        def in_every_lane(number: Any) -> Any:
            return _shuffle(builder, builder.insert_element(zero, number, _LANE(0)), zero, [0] * lanes)

        sums = [cgutils.alloca_once_value(builder, zero) for _ in range(height)]
        with cgutils.for_range(builder, depth) as inner:
            right = b.moved(down=inner.index).load(zero.type)
            for down, total in enumerate(sums):
                left = in_every_lane(a.moved(down, inner.index).load(ir.FloatType()))
                product = builder.fmul(left, right, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for down, total in enumerate(sums):
            value, least = builder.load(total), in_every_lane(floor)
            out.moved(down).store(builder.select(builder.fcmp_ordered(">", least, value), least, value))

    @intrinsic
    def block(_typing: Any, a: Any, b: Any, out: Any, row: Any, col: Any, depth: Any, floor: Any) -> Any:
        return types.void(
            _MATRIX, _MATRIX, _MATRIX, types.intp, types.intp, types.intp, types.float32
        ), generate

    return block


_wide_block, _wide_row = _product_block(4, 2 * LANES), _product_block(1, 2 * LANES)
_narrow_block, _narrow_row = _product_block(8, LANES), _product_block(1, LANES)


def _multiply_in_blocks(a: Floats, b: Floats, out: Floats, floor: float) -> None:
    rows, (depth, cols) = len(out), b.shape
    for col in range(0, cols - LANES, 2 * LANES):
        for row in range(0, rows - 3, 4):
            _wide_block(a, b, out, row, col, depth, floor)
        for row in range(rows & -4, rows):
            _wide_row(a, b, out, row, col, depth, floor)
    if cols & LANES:
        for row in range(0, rows - 7, 8):
            _narrow_block(a, b, out, row, cols - LANES, depth, floor)
        for row in range(rows & -8, rows):
            _narrow_row(a, b, out, row, cols - LANES, depth, floor)


@compiles_to(_multiply_in_blocks, inlined=False)
def multiply(a: Floats, b: Floats, out: Floats, floor: float) -> None:
    """out = max(a @ b, floor). `a` and `out` may be larger than that needs; only `a` may be a transpose."""
    out[:, : b.shape[1]] = np.maximum(a[: len(out), : len(b)] @ b, floor)


@intrinsic
def _transpose_block(_typing: Any, source: Any, out: Any, row: Any, col: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        source, out = (_Cursor.of(context, builder, value) for value in arguments[:2])
        source, out = source.moved(arguments[3], arguments[2]), out.moved(*arguments[2:])
        lines = [source.moved(down).load(ir.VectorType(ir.FloatType(), LANES)) for down in range(LANES)]
        # Interleaving each line of the top half with its twin in the bottom half, three times, transposes.
        zipped = [lane // 2 + lane % 2 * LANES for lane in range(2 * LANES)]
        for _ in range(3):
            pairs = zip(lines[:4], lines[4:], strict=True)
            lines = [
                _shuffle(builder, *pair, half) for pair in pairs for half in (zipped[:LANES], zipped[LANES:])
            ]
        for down, line in enumerate(lines):
            out.moved(down).store(line)

    return types.void(_MATRIX, _MATRIX, types.intp, types.intp), generate


def _transpose_in_blocks(source: Floats, out: Floats) -> None:
    for col in range(0, out.shape[1], LANES):
        for row in range(0, len(out), LANES):
            _transpose_block(source, out, row, col)


@compiles_to(_transpose_in_blocks, inlined=False)
def transpose(source: Floats, out: Floats) -> None:
    """out = source.T, where `source` may have more rows than that needs."""
    out[...] = source[: out.shape[1]].T
