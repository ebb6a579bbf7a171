"""How the package's Numba kernels are compiled. All release the interpreter's lock, so chains can share a process."""

from functools import partial

import numba

_compile = partial(numba.njit, cache=True, nogil=True, error_model="numpy")

kernel = _compile()
# Lets sums be reordered, so that they run in vector registers. NaN and infinity keep their meaning.
summing_kernel = _compile(fastmath={"reassoc", "contract"})
inline_summing_kernel = _compile(fastmath={"reassoc", "contract"}, forceinline=True)
