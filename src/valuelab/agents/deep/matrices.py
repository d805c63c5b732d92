"""Products of matrices so small that a BLAS call would be mostly overhead.

Blocks of the result are summed in LLVM's own vectors, which become AVX2, AVX-512 or NEON as the machine
allows. Each function has a plain NumPy body, which says what its compiled form does.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from valuelab.arrays import Floats
from valuelab.jit import compiles_to, inline

LANES = 8  # A product's width must be a multiple of this.
_MATRIX = types.Array(types.float32, 2, "A")


@inline
def padded(width: int) -> int:
    return (width + LANES - 1) & -LANES


def aligned_zeros(size: int) -> Floats:
    """Zeros that begin on a cache line, so that no vector straddles two."""
    spare = np.zeros(size + 16, np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + size]


@intrinsic
def _matrix(_typing: Any, flat: Any, start: Any, rows: Any, cols: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(flat)(context, builder, arguments[0])
        view, four = context.make_array(_MATRIX)(context, builder), arguments[3].type(4)
        data, strides = builder.gep(source.data, [arguments[1]]), [builder.mul(arguments[3], four), four]
        populate_array(view, data, arguments[2:], strides, itemsize=four, meminfo=None)
        return view._getvalue()

    return _MATRIX(flat, types.intp, types.intp, types.intp), generate


@compiles_to(lambda flat, start, rows, cols: _matrix(flat, start, rows, cols), inlined=True)
def matrix(flat: Floats, start: int, rows: int, cols: int) -> Floats:
    """A stretch of a flat array, seen as a matrix."""
    return flat[start : start + rows * cols].reshape(rows, cols)


def _block(height: int, lanes: int) -> Any:
    """An intrinsic that sets out[row : row + height, col : col + lanes] to that block of a @ b."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        a, b, out = (context.make_array(_MATRIX)(context, builder, value) for value in arguments[:3])
        top, col = arguments[3:]
        rows = [builder.add(top, top.type(offset)) for offset in range(height)]
        vector, index = ir.VectorType(ir.FloatType(), lanes), ir.IntType(32)

        def address(array: Any, *position: Any) -> Any:
            return cgutils.get_item_pointer(context, builder, _MATRIX, array, position)

        def in_every_lane(number: Any) -> Any:
            first = builder.insert_element(vector(None), number, index(0))
            return builder.shuffle_vector(first, vector(None), ir.VectorType(index, lanes)(None))

        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(b.shape, 0)) as inner:
            right = builder.load(builder.bitcast(address(b, inner.index, col), vector.as_pointer()), align=4)
            for row, total in zip(rows, sums, strict=True):
                left = in_every_lane(builder.load(address(a, row, inner.index)))
                product = builder.fmul(left, right, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for row, total in zip(rows, sums, strict=True):
            builder.store(
                builder.load(total), builder.bitcast(address(out, row, col), vector.as_pointer()), 4
            )

    @intrinsic
    def block(_typing: Any, a: Any, b: Any, out: Any, row: Any, col: Any) -> Any:
        return types.void(_MATRIX, _MATRIX, _MATRIX, types.intp, types.intp), generate

    return block


_wide_block, _wide_row = _block(4, 2 * LANES), _block(1, 2 * LANES)
_narrow_block, _narrow_row = _block(8, LANES), _block(1, LANES)


def _multiply_in_blocks(a: Floats, b: Floats, out: Floats) -> None:
    rows, cols = len(out), b.shape[1]
    for col in range(0, cols - LANES, 2 * LANES):
        for row in range(0, rows - 3, 4):
            _wide_block(a, b, out, row, col)
        for row in range(rows & -4, rows):
            _wide_row(a, b, out, row, col)
    if cols & LANES:
        for row in range(0, rows - 7, 8):
            _narrow_block(a, b, out, row, cols - LANES)
        for row in range(rows & -8, rows):
            _narrow_row(a, b, out, row, cols - LANES)


@compiles_to(_multiply_in_blocks, inlined=False)
def multiply(a: Floats, b: Floats, out: Floats) -> None:
    """out = a @ b, where `a` and `out` may be larger than the product needs. Only `a` may be a transpose."""
    out[:, : b.shape[1]] = a[: len(out), : len(b)] @ b
