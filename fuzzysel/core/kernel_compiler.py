"""numba's dispatcher, adapted to compile less and to load faster.

numba compiles every function that a kernel calls, including NumPy's, as if Python might call it: it
optimises the function and emits machine code. It then links the function into the kernel, and does both again. Here a
callee is only translated to LLVM's intermediate representation, and is optimised once, as part of the kernel.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from tempfile import TemporaryFile
from typing import Any, cast

import numba
from numba.core import caching, codegen, compiler, registry
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime.nrt import rtsys
from numba.core.untyped_passes import ReconstructSSA
lazy from filelock import FileLock

lazy from fuzzysel.core.kernel_intrinsics import SubstituteIntrinsics

# After this, a process compiles a kernel itself, since the lock's owner may be suspended.
_LOCK_TIMEOUT_SECONDS = 30
_WRAPPER_PREFIX = "_ZN7cpython"  # of the symbol through which Python calls a kernel

# numba's classes have no type annotations.
_NumbaCache: Any = caching.FunctionCache
_NumbaLibrary: Any = codegen.JITCodeLibrary
_NumbaCompiler: Any = compiler.Compiler
_NumbaDispatcher: Any = registry.CPUDispatcher


class _KernelCache(_NumbaCache):
    """numba's disk cache, except that an unreadable or unwritable file causes a compilation and not an error."""

    def load_overload(self, sig: object, target_context: object) -> object:
        # Machine code needs only numba's runtime. The base class would also import the whole compiler.
        rtsys.initialize(target_context)
        try:
            overload = self._load_overload(sig, target_context)
        except Exception:
            overload = None
            with suppress(OSError):
                self.flush()  # numba would read a corrupt index again in order to save
        if overload is None and self._can_save():
            logging.getLogger("fuzzysel.compiling").info(
                "Compiling for this machine. That happens once, and takes some seconds."
            )
        return overload

    def save_overload(self, sig: object, data: object) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)

    @contextmanager
    def lock_if_missing(self, sig: object, target_context: Any) -> Iterator[None]:
        """Unless `sig` is cached, wait for any other process that compiles this kernel, and exclude the others."""
        with ExitStack() as stack:
            with suppress(Exception):  # without the lock, work is only duplicated
                if self._index_key(sig, target_context.codegen()) not in self._cache_file._load_index():
                    lock_path = f"{self._cache_file._index_path}.lock"
                    stack.enter_context(FileLock(lock_path, timeout=_LOCK_TIMEOUT_SECONDS))
            yield

    def _can_save(self) -> bool:
        try:
            self._impl.locator.ensure_cache_path()
            self._cache_file._load_index()
            with TemporaryFile(dir=self.cache_path) as probe:
                probe.write(b"The disk may be full.")
        except Exception:
            return False
        return True


class _KernelLibrary(_NumbaLibrary):
    """The LLVM module of a kernel or of a callee. Only a kernel has a wrapper for Python, and needs machine code."""

    _has_wrapper = False

    def _optimize_functions(self, module: Any) -> None:
        """Simplify the functions of `module`, except a wrapper, which only converts arguments and is not optimised."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if function.name.startswith(_WRAPPER_PREFIX):
                self._has_wrapper = True
                function.add_function_attribute("noinline")  # which `optnone` requires
                function.add_function_attribute("optnone")
            elif not function.is_declaration:
                pass_manager, pass_builder = self._codegen._function_pass_manager()
                pass_manager.run(function, pass_builder)

    def _optimize_final_module(self) -> None:
        if self._has_wrapper:
            super()._optimize_final_module()

    def _finalize_specific(self) -> None:
        if not self._has_wrapper:
            self._finalized = True
            self._get_module_for_linking()  # caches the copy that callers link
            for function in self.get_defined_functions():
                function.linkage = "available_externally"  # for which LLVM emits nothing
        super()._finalize_specific()


class _KernelCompiler(_NumbaCompiler):
    """numba's compiler, with a `_KernelLibrary` for a kernel and all its callees."""

    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(SubstituteIntrinsics, ReconstructSSA)
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: object) -> object:
        # The code generator is shared with the user's functions. numba's compiler lock keeps those out meanwhile.
        code_generator = self.state.targetctx.codegen()
        previous_class = code_generator._library_class
        code_generator._library_class = _KernelLibrary
        try:
            return super().compile_extra(function)
        finally:
            code_generator._library_class = previous_class


class _CalleeCompiler(_KernelCompiler):
    """A `_KernelCompiler` that generates no wrapper for Python."""

    def define_pipelines(self) -> list[Any]:
        # numba has copied the flags by now. It compiles `np.full` and the like again for each distinct copy.
        self.state.flags.no_cpython_wrapper = True
        return super().define_pipelines()


class _KernelDispatcher(_NumbaDispatcher):
    """A kernel. When another kernel calls it, it is compiled without a wrapper, and is cached as part of that one."""

    @cached_property
    def _callee(self) -> Any:
        return _NumbaDispatcher(
            self.py_func, targetoptions=self.targetoptions, pipeline_class=_CalleeCompiler
        )

    @property
    def _numba_type_(self) -> object:
        return self._callee._numba_type_

    def compile(self, sig: object) -> object:
        if not isinstance(self._cache, _KernelCache):
            return super().compile(sig)
        with global_compiler_lock, self._cache.lock_if_missing(sig, self.targetctx):
            return super().compile(sig)


def make_jit_decorator[Kernel: Callable[..., Any]](**options: Any) -> Callable[[Kernel], Kernel]:
    """Make a decorator like ``numba.njit(cache=True, nogil=True, error_model="numpy", **options)``."""
    options |= {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

    def compile_function(function: Kernel) -> Kernel:
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return function
        kernel = _KernelDispatcher(function, targetoptions=dict(options), pipeline_class=_KernelCompiler)
        with suppress(RuntimeError):  # no cache directory is writable, so each process compiles
            kernel._cache = _KernelCache(function)  # as numba's `enable_caching` does
        return cast(Kernel, kernel)

    return compile_function
