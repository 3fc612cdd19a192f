"""A compiler pass that generates the commonest library calls of a kernel inline.

numba implements `min`, `max`, `np.empty` and `np.zeros` in Python, and compiles them again for each combination of
argument types, which takes a fifth of a first run. The intrinsics here call the same code generators directly.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, compiler_machinery, ir, ir_utils, types
from numba.core.typing.npydecl import parse_dtype, parse_shape
from numba.extending import intrinsic
lazy from numba.cpython import builtins
lazy from numba.np import arrayobj

_FunctionPass: Any = compiler_machinery.FunctionPass


def _make_extremum(is_preferred: Callable[[Any, Any], Any]) -> Any:
    """Make the intrinsic for ``second if is_preferred(second, first) else first``."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builtins.do_minmax(context, builder, signature.args, arguments, is_preferred)

    def define_extremum(typing_context: Any, first: Any, second: Any) -> Any:
        return typing_context.unify_types(first, second)(first, second), generate_code

    return intrinsic(define_extremum)


def _make_allocator(is_zeroed: bool) -> Any:
    """Make the intrinsic for ``np.zeros(shape, dtype)``, or for `np.empty` if not `is_zeroed`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = arrayobj._parse_shape(context, builder, signature.args[0], arguments[0])
        array = arrayobj._empty_nd_impl(context, builder, signature.return_type, shape)
        if is_zeroed:
            cgutils.memset(builder, array.data, builder.mul(array.itemsize, array.nitems), 0)
        return array._getvalue()

    def define_allocator(_typing_context: Any, shape: Any, dtype: Any) -> Any:
        return types.Array(parse_dtype(dtype), parse_shape(shape), "C")(shape, dtype), generate_code

    return intrinsic(define_allocator)


# By the function's name and module. Each takes two positional arguments.
_INTRINSICS = {
    ("min", "builtins"): _make_extremum(operator.lt),
    ("max", "builtins"): _make_extremum(operator.gt),
    ("empty", "numpy"): _make_allocator(is_zeroed=False),
    ("zeros", "numpy"): _make_allocator(is_zeroed=True),
}


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class SubstituteIntrinsics(_FunctionPass):
    """Redirects calls to `_INTRINSICS`, before type inference. Calls in any other form are left to numba."""

    _name = "fuzzysel_substitute_intrinsics"

    def __init__(self) -> None:
        super().__init__()  # which numba declares abstract

    def run_pass(self, state: Any) -> bool:
        state.typingctx.refresh()  # since this module is imported during the first compilation
        for block in state.func_ir.blocks.values():
            for statement in list(block.find_insts(ir.Assign)):
                if isinstance(statement.value, ir.Expr) and statement.value.op == "call":
                    _substitute_call(state.func_ir, block, statement)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True


def _substitute_call(function_ir: Any, block: Any, statement: Any) -> None:
    """Make the call in `statement` refer to an intrinsic, if there is one for its function and arguments."""
    call = statement.value
    name = ir_utils.guard(ir_utils.find_callname, function_ir, call)
    if name not in _INTRINSICS or call.kws or call.vararg:
        return

    def load_global(value: object) -> Any:
        variable = block.scope.redefine("$intrinsic", call.loc)
        assignment = ir.Assign(ir.Global(variable.name, value, call.loc), variable, call.loc)
        block.body.insert(block.body.index(statement), assignment)
        return variable

    if name[1] == "numpy" and len(call.args) == 1:
        call.args = [*call.args, load_global(np.float64)]
    if len(call.args) == 2:
        call.func = load_global(_INTRINSICS[name])
