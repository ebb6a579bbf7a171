"""The two operations on blocks of 512 rows, as vector instructions.

Numba does not vectorise a loop whose blocks are found through an index, so these are written in LLVM's portable
vector form, which it lowers for any processor.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WORDS = 8  # 64-bit words in a block
_WORD = ir.IntType(64)
_BLOCK = ir.VectorType(_WORD, WORDS)


@intrinsic
def overlap(_: Any, masks: Any, offsets: Any, start: Any, stop: Any, x_bits: Any, y_bits: Any) -> Any:
    """The number of rows that the masks `start` to `stop`, each at its offset, share with two levels."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        masks, offsets, start, stop, x_bits, y_bits = _unpack(context, builder, signature, arguments)
        total = cgutils.alloca_once_value(builder, _BLOCK(None))
        with cgutils.for_range(builder, stop, start=start) as loop:
            offset = builder.load(builder.gep(offsets, [loop.index]))
            common = builder.and_(_load(builder, x_bits, offset), _load(builder, y_bits, offset))
            common = builder.and_(common, _load(builder, masks, builder.mul(loop.index, _WORD(WORDS))))
            builder.store(builder.add(builder.load(total), _call(builder, "ctpop", _BLOCK, common)), total)
        return _call(builder, "vector.reduce.add", _WORD, builder.load(total))

    return types.int64(masks, offsets, types.int64, types.int64, x_bits, y_bits), generate


@intrinsic
def intersect(_: Any, masks: Any, source: Any, target: Any, bits: Any, offset: Any) -> Any:
    """Write the rows that mask `source` shares with a level into mask `target`, and return whether there are any."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        masks, source, target, bits, offset = _unpack(context, builder, signature, arguments)
        common = builder.and_(_load(builder, masks, builder.mul(source, _WORD(WORDS))), _load(builder, bits, offset))
        builder.store(common, _block(builder, masks, builder.mul(target, _WORD(WORDS))), align=8)
        return builder.icmp_unsigned("!=", _call(builder, "vector.reduce.or", _WORD, common), _WORD(0))

    return types.boolean(masks, types.int64, types.int64, bits, types.int64), generate


def _unpack(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with each array as the address of its data."""
    return [
        context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _block(builder: Any, words: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(words, [index]), _BLOCK.as_pointer())


def _load(builder: Any, words: Any, index: Any) -> Any:
    return builder.load(_block(builder, words, index), align=8)


def _call(builder: Any, name: str, result: Any, block: Any) -> Any:
    kind = ir.FunctionType(result, [_BLOCK])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WORDS}i64"), [block])
