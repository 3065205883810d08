"""Dot products of bytes, four to a 32-bit lane. LLVM's portable form is several times slower than these.

Without VNNI, each half of a lane sums two products in 16 bits. Sums stay there for a run of words before they are
widened, which halves the multiplications. They may wrap around on the way, so long as the run's total fits.
"""

from proxim.jit.target import Target
from proxim.jit.values import I8, I16, Value

SHORT_RUN = 8
"""The words in a run, where sums are kept in 16 bits."""
LONGEST_HALF_RUN = 181
"""The length of a half's bytes in a run, as a vector, up to which any two have a dot product that fits."""


def has_byte_dot(target: Target) -> bool:
    return target.is_x86 and target.vector_bits >= 256


def sums_in_halves(target: Target) -> bool:
    return ("avx512vnni" if target.vector_bits == 512 else "avxvnni") not in target.features


def unsigned_limit(target: Target) -> int:
    """The largest unsigned byte that `byte_dot` takes: two products must not saturate a half."""
    return 127 if sums_in_halves(target) else 255


def byte_dot(so_far: Value, unsigned: Value, signed: Value) -> Value:
    """so_far + the four products of bytes in each 32-bit lane, or two in each half. Signed bytes lie within ±127."""
    fn, type = so_far.fn, so_far.type
    bits = type.lanes * 32
    if not sums_in_halves(fn.target):
        return fn.call(f"llvm.x86.avx512.vpdpbusd.{bits}", type, so_far, unsigned, signed)
    name = "avx512.pmaddubs.w.512" if bits == 512 else "avx2.pmadd.ub.sw"
    octets, halves = I8.times(bits // 8), I16.times(bits // 16)
    pairs = fn.call(f"llvm.x86.{name}", halves, unsigned.view(octets), signed.view(octets))
    return (so_far.view(halves) + pairs).view(type)


def run_total(sums: Value) -> Value:
    """Each lane's dot product, from a run of `byte_dot`."""
    fn, halves = sums.fn, I16.times(sums.type.lanes * 2)
    if not sums_in_halves(fn.target):
        return sums
    name = "avx512.pmaddw.d.512" if sums.type.lanes == 16 else "avx2.pmadd.wd"
    return fn.call(f"llvm.x86.{name}", sums.type, sums.view(halves), fn.constant(halves, 1))
