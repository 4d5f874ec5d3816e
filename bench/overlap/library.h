// What overlap.c needs of a library. shmem.c has it from Isoshmem's extensions, and mpi.c from MPI.
#pragma once

#include "../harness/measure.h"

// Collective.
void start_library(int* argc, char*** argv, int* rank, int* size);
int finish_with(int argc, char** argv, const Measurement* table);
long* allocate_longs(size_t count);

// One sum is under way at a time.
void start_sum(long* dest, const long* source, size_t count);
void wait_for_sum(void);

// An uneven exchange in which only the senders know the counts. Returns how many longs have arrived.
size_t exchange_unevenly(long* dest, size_t capacity, const long* source, const size_t* counts,
                         const size_t* offsets);
