"""The processor that code is generated for."""

from __future__ import annotations

import os
from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm

from proxim.errors import InputError


class Target(NamedTuple):
    """A processor, and the facts about it that shape a kernel."""

    triple: str
    cpu: str
    features: frozenset[str]

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def vector_bits(self) -> int:
        return 512 if "avx512vl" in self.features else 256 if "avx2" in self.features else 128

    @property
    def registers(self) -> int:
        return 16 if self.is_x86 and self.vector_bits < 512 else 32

    @property
    def has_fma(self) -> bool:
        return "fma" in self.features or not self.is_x86

    @property
    def fma_spares_adders(self) -> bool:
        """A fused multiply-add takes no turn from additions. On the first Zen it borrows an adder's port."""
        return self.has_fma and self.cpu != "znver1"

    @property
    def has_masks(self) -> bool:
        """Any instruction can leave chosen lanes alone, at no cost."""
        return self.vector_bits == 512

    @property
    def counts_bits_by_byte(self) -> bool:
        """Counting the set bits of a wider lane takes further steps."""
        return "avx512vpopcntdq" not in self.features

    def narrowed(self, vector_bits: int) -> Target:
        """This processor without its wider vectors: Haswell for 256 bits, and SSE4.2 for 128."""
        if vector_bits >= self.vector_bits:
            return self
        sse = {"sse", "sse2", "sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "cmov", "64bit", "cx16"}
        kept = sse | {"avx", "avx2", "fma", "bmi", "bmi2", "lzcnt"} if vector_bits == 256 else sse
        return Target(self.triple, "x86-64", self.features & kept)


@cache
def host() -> Target:
    """The processor at hand. PROXIM_VECTOR_BITS=256 or 128 holds it to narrower vectors."""
    features = frozenset(name for name, present in llvm.get_host_cpu_features().items() if present)
    bits = os.environ.get("PROXIM_VECTOR_BITS") or "512"
    if bits not in ("128", "256", "512"):
        raise InputError(f"PROXIM_VECTOR_BITS is {bits!r}. Set it to 128, 256 or 512, or unset it.")
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features).narrowed(int(bits))
