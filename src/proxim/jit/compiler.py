"""Generated text to machine code, and the cache of compiled kernels."""

from __future__ import annotations

import ctypes
import os
import struct
import threading
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from proxim.jit import target as targets
from proxim.jit.function import Function, Module
from proxim.jit.target import Target
from proxim.jit.values import Value

Writer = Callable[..., Value | None]
"""Writes a kernel into the function that it is given first; the other arguments say which variant."""


def _hold_across_forks(lock: Any) -> None:
    """A fork waits for the lock, so that the child never inherits LLVM half-way through its work."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock._at_fork_reinit)


# llvmlite's private lock also covers freeing a kernel, and Numba. A fork takes the locks in the reverse of this order.
with suppress(AttributeError):
    _hold_across_forks(llvm.ffi.lib._lock._lock)
_compiling = threading.RLock()
_hold_across_forks(_compiling)


class Kernel:
    """Machine code, called with its arguments by name. It runs without the GIL and returns an integer."""

    def __init__(self, module: Module) -> None:
        machine = _machine(module.target)
        self._engine = llvm.create_mcjit_compiler(_optimized(module, machine), machine)
        self._engine.finalize_object()
        self._enter = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)(self._engine.get_function_address("main"))
        parameters, self._tables = module.parameters, module.tables
        self._slots = [(name, type.bits // 8 if is_array else 0) for name, (type, is_array) in parameters.items()]
        self._pack = struct.Struct(
            "".join("d" if type.is_float and not is_array else "q" for type, is_array in parameters.values())
        ).pack

    def __call__(self, arguments: Mapping[str, Any]) -> int:
        slots = []
        for name, itemsize in self._slots:
            value = arguments[name]
            if itemsize:
                # The code reads the array's own header, so anything else here would be a crash.
                if not (isinstance(value, np.ndarray) and value.itemsize == itemsize and value.flags.c_contiguous):
                    raise TypeError(f"kernel argument {name!r} must be a contiguous array of {itemsize}-byte items")
                value = id(value)
            slots.append(value)
        result: int = self._enter(self._pack(*slots))
        return result


def compile_kernel(writer: Writer, *variant: Hashable) -> Kernel:
    """The kernel that `writer(fn, *variant)` writes, for this processor. It is compiled on first use."""
    return _compiled(writer, variant, targets.host())


@lru_cache(maxsize=512)
def _compiled(writer: Writer, variant: tuple[Hashable, ...], target: Target) -> Kernel:
    outcome: list[Kernel | BaseException] = []

    def build() -> None:
        try:
            with _compiling:
                outcome.append(Kernel(write_module(writer, variant, target)))
        except BaseException as error:
            outcome.append(error)

    if threading.current_thread() is threading.main_thread():
        # Ctrl-C lands on the main thread, where it could leave one of llvmlite's objects half made or half freed.
        builder = threading.Thread(target=build)
        builder.start()
        builder.join()
    else:
        build()
    if isinstance(outcome[0], BaseException):
        raise outcome[0]
    return outcome[0]


def write_module(writer: Writer, variant: tuple[Hashable, ...], target: Target) -> Module:
    module = Module(target)
    main: Function = module.main
    result = writer(main, *variant)
    main.finish(main.index(0) if result is None else result)
    return module


def assembly(module: Module) -> str:
    """The module's code as text, for any processor that LLVM knows."""
    with _compiling:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        machine = _machine(module.target)
        return str(machine.emit_assembly(_optimized(module, machine)))


@cache
def _start_llvm() -> None:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()


def _machine(target: Target) -> Any:
    _start_llvm()
    # A virtual machine may hide features that the processor's name implies, so those are switched off by name.
    known = llvm.get_host_cpu_features() if target.triple == llvm.get_process_triple() else target.features
    features = ",".join(sorted((f"{'+' if name in target.features else '-'}{name}" for name in known), reverse=True))
    return llvm.Target.from_triple(target.triple).create_target_machine(target.cpu, features, opt=2, jit=True)


def _optimized(module: Module, machine: Any) -> Any:
    parsed = llvm.parse_assembly(str(module), llvm.create_context())
    parsed.triple, parsed.data_layout = module.target.triple, str(machine.target_data)
    parsed.verify()
    # The code is already vectorized and unrolled; the full pipeline would only triple the time to compile it.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.run(parsed, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1)))
    return parsed
