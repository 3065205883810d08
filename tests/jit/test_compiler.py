"""Code for other processors, and the checks in front of machine code."""

import multiprocessing
import os
import re
import threading
import warnings

import llvmlite.binding as llvm
import numpy as np
import pytest
from samples import ONE_OF_EACH_LOOP, assert_verbs_agree, matrix, options_for, rows_for
from scipy import sparse

import proxim
from proxim import InputError
from proxim.engine import search
from proxim.engine.pruning.screen import _write_screen
from proxim.formula.lowering import Plan
from proxim.jit import compiler, target
from proxim.jit.bytedot import has_byte_dot
from proxim.jit.values import F64

AVX2 = {"64bit", "cmov", "popcnt", "sse4.2", "avx", "avx2", "fma", "bmi", "bmi2", "lzcnt"}
AVX512 = AVX2 | {"avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512cd", "evex512"}
AARCH64 = target.Target("aarch64-unknown-linux-gnu", "generic", frozenset({"neon"}))


def x86(cpu, features):
    # A triple that is never the host's own, so the host's list of features plays no part.
    return target.Target("x86_64-unknown-freebsd", cpu, frozenset(features))


SKYLAKE = x86("skylake-avx512", AVX512)
ICE_LAKE = x86("icelake-server", AVX512 | {"avx512vnni", "avx512vpopcntdq"})


@pytest.fixture(scope="module")
def kernels():
    """The writer and the variant of every kind of kernel, as calls ask for them."""
    used, compiled = {}, compiler._compiled

    def record(writer, variant, host):
        used[writer, variant] = None
        return compiled(writer, variant, host)

    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setattr(compiler, "_compiled", record)
        assert_verbs_agree(rows_for("euclidean").astype(np.float32), "distance", measure="euclidean")
        for name in (*ONE_OF_EACH_LOOP, "haversine", "power"):
            matrix(rows_for(name), **options_for(name))
        for name in ("spearman", "jaccard"):
            matrix(rows_for(name, gaps=True), measure=name, missing="skip")
        stored = sparse.random_array((60, 900), density=0.01, format="csr", random_state=0)
        matrix(stored, measure="manhattan"), proxim.neighbors(stored), proxim.pairs(stored > 0, min_similarity=0.9)
        patch.setattr(search, "_SMALL_JOB", 0)
        for width in (2, 40):  # the tree, and the screen
            proxim.fit(np.random.default_rng(0).random((2100, width), np.float32)).neighbors(k=2)
    return list(used)


def assembly(kernel, processor):
    return compiler.assembly(compiler.write_module(*kernel, processor))


@pytest.mark.parametrize(("processor", "vector"), [(AARCH64, ".2d"), (SKYLAKE, "%zmm")], ids=["aarch64", "AVX-512"])
def test_every_kind_of_kernel_compiles_for_other_processors(kernels, processor, vector):
    code = [assembly(each, processor) for each in kernels if processor.is_x86 or each[0] is not _write_screen]
    assert len(code) > 25 and all("ret" in text for text in code)
    assert sum(vector in text for text in code) > 10


@pytest.mark.parametrize(
    ("processor", "instruction"),
    [
        (ICE_LAKE, r"vpdpbusd\s.*%zmm"),
        (SKYLAKE, r"vpmaddubsw\s.*%zmm"),
        (x86("alderlake", AVX2 | {"avxvnni"}), r"vpdpbusd\s.*%ymm"),
    ],
    ids=["AVX-512 VNNI", "AVX-512", "AVX-VNNI"],
)
def test_the_screen_uses_each_processors_byte_product(kernels, processor, instruction):
    if not has_byte_dot(target.host()):
        pytest.skip("no search asks for the screen on this processor")
    screen = next(each for each in kernels if each[0] is _write_screen)
    assert re.search(instruction, assembly(screen, processor))


def test_bits_are_counted_in_vectors_where_the_processor_can(kernels):
    packed = [each for each in kernels if any(isinstance(part, Plan) and part.setting.packed for part in each[1])]
    assert any(re.search(r"vpopcnt[dq]\s.*%zmm", assembly(each, ICE_LAKE)) for each in packed)


def test_a_kernel_refuses_what_is_not_its_kind_of_array():
    def write_first(fn):
        fn.array("values", F64)[0] = 1

    for wrong in ([0.0], None, np.zeros(4, np.float32), np.zeros(4)[::2]):
        with pytest.raises(TypeError, match="contiguous array"):
            compiler.compile_kernel(write_first)({"values": wrong})


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
def test_a_fork_waits_for_a_thread_that_is_inside_llvm_but_not_compiling():
    inside, forked = threading.Event(), threading.Event()

    def linger():
        with llvm.ffi.lib._lock:
            inside.set()
            forked.wait(0.2)

    thread = threading.Thread(target=linger)
    thread.start()
    inside.wait()
    child = multiprocessing.get_context("fork").Process(target=llvm.get_host_cpu_name)
    child.start()
    forked.set()
    thread.join()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_the_vector_width_can_be_held_down(monkeypatch):
    monkeypatch.setenv("PROXIM_VECTOR_BITS", "128")
    assert target.host.__wrapped__().vector_bits == 128
    monkeypatch.setenv("PROXIM_VECTOR_BITS", "wide")
    with pytest.raises(InputError, match="128, 256 or 512"):
        target.host.__wrapped__()
