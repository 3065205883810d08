"""Dot products of bytes, four to a 32-bit lane. LLVM's portable form is several times slower than these."""

from proxim.jit.target import Target
from proxim.jit.values import I8, I16, Value


def _has_vnni(target: Target) -> bool:
    return ("avx512vnni" if target.vector_bits == 512 else "avxvnni") in target.features


def unsigned_limit(target: Target) -> int:
    """The largest unsigned byte that `byte_dot` takes here, or 0 if this processor has no quick way."""
    if not target.is_x86 or target.vector_bits < 256:
        return 0
    return 255 if _has_vnni(target) else 127


def byte_dot_cycles(target: Target) -> float:
    return 1 if _has_vnni(target) else 2


def byte_dot(so_far: Value, unsigned: Value, signed: Value) -> Value:
    """so_far + the four products of bytes in each 32-bit lane. Signed bytes lie within ±127."""
    fn, type = so_far.fn, so_far.type
    bits = type.lanes * 32
    if _has_vnni(fn.target):
        return fn.call(f"llvm.x86.avx512.vpdpbusd.{bits}", type, so_far, unsigned, signed)
    # Pairs of products are summed in 16 bits, which is why the unsigned bytes stop at 127.
    names = ("avx512.pmaddubs.w.512", "avx512.pmaddw.d.512") if bits == 512 else ("avx2.pmadd.ub.sw", "avx2.pmadd.wd")
    octets, halves = I8.times(bits // 8), I16.times(bits // 16)
    pairs = fn.call(f"llvm.x86.{names[0]}", halves, unsigned.view(octets), signed.view(octets))
    return so_far + fn.call(f"llvm.x86.{names[1]}", type, pairs, fn.constant(halves, 1))
