"""usage: with_ctypes.py LIBRARY. Uses the library from Python, which keeps its signals and its fork."""

import ctypes
import os
import signal
import sys
from ctypes import POINTER, c_long, c_size_t

caught: list[int] = []
signal.signal(signal.SIGHUP, lambda number, _: caught.append(number))

shmem = ctypes.CDLL(sys.argv[1])
shmem.shmem_calloc.restype = POINTER(c_long)
shmem.shmem_init()
me, pes = shmem.shmem_my_pe(), shmem.shmem_n_pes()

cells = shmem.shmem_calloc(c_size_t(2), c_size_t(ctypes.sizeof(c_long)))
shmem.shmem_long_put(cells, (c_long * 2)(0, 100 + me), c_size_t(2), (me + 1) % pes)
shmem.shmem_barrier_all()
shmem.shmem_long_atomic_add(cells, c_long(me + 1), 0)
shmem.shmem_barrier_all()
assert cells[:2] == [pes * (pes + 1) // 2 if me == 0 else 0, 100 + (me - 1) % pes]

# The interpreter's own state is static data of the executable, which the library has moved to shared memory.
if os.fork() == 0:
    sys.exit(7)
assert os.waitstatus_to_exitcode(os.wait()[1]) == 7

signal.raise_signal(signal.SIGHUP)
assert caught == [signal.SIGHUP]

shmem.shmem_free(cells)
shmem.shmem_finalize()
if me == 0:
    print(f"{pes} PEs with Python: correct")
