"""usage: with_multiprocessing.py LIBRARY. Makes a job of Python's own workers, with no launcher."""

import ctypes
import multiprocessing
import sys
from ctypes import CFUNCTYPE, POINTER, c_int, c_long, c_size_t, c_void_p

SIZE = 3
barrier = multiprocessing.Barrier(SIZE)
shared = multiprocessing.RawArray(ctypes.c_char, 1 << 20)


def work(rank: int) -> None:
    def allgather(mine: int, everyones: int, size: int, _: int) -> int:
        ctypes.memmove(ctypes.addressof(shared) + rank * size, mine, size)
        barrier.wait()
        ctypes.memmove(everyones, shared, SIZE * size)
        barrier.wait()
        return 0

    shmem = ctypes.CDLL(sys.argv[1])
    callback = CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t, c_void_p)(allgather)
    assert shmem.shmemx_init_with(rank, SIZE, callback, None, None) == 0
    assert (shmem.shmem_my_pe(), shmem.shmem_n_pes()) == (rank, SIZE)
    shmem.shmem_calloc.restype = POINTER(c_long)
    cell = shmem.shmem_calloc(c_size_t(1), c_size_t(ctypes.sizeof(c_long)))
    shmem.shmem_long_p(cell, c_long(rank), (rank + 1) % SIZE)
    shmem.shmem_barrier_all()
    assert cell[0] == (rank - 1) % SIZE
    shmem.shmem_finalize()


workers = [multiprocessing.get_context("fork").Process(target=work, args=(rank,)) for rank in range(SIZE)]
for worker in workers:
    worker.start()
for worker in workers:
    worker.join()
assert all(worker.exitcode == 0 for worker in workers)
print(f"{SIZE} workers: correct")
