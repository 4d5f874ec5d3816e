// A stand-in for libcuda.so.1, with which the tests run on a machine that has no GPU.
//
// It keeps to what cuda.h documents, and is as harsh as that allows: a device pointer faults when the CPU
// touches it, copies happen late on another thread, and undefined behaviour aborts with a message.
//
//     STAND_IN_GPUS=N           the number of GPUs; 1 by default
//     STAND_IN_MEMORY=BYTES     their memory; 1 GiB by default, and at most
//     STAND_IN_PEER_ACCESS=off  IPC fails between different GPUs
//     STAND_IN_RATE=N           copies between host and device take the time of N MB/s
//     STAND_IN_HOST_COPIES=1    a copy within the host is allowed, as CUDA does
#pragma once

#include <cstddef>

namespace isoshmem::stand_in {

/// The bytes behind a device pointer are this far above it.
constexpr std::size_t backing_offset = std::size_t{1} << 30;

struct Counts {
    long resources;               ///< allocations, mappings, pinned ranges, streams and events that are alive
    long copies;                  ///< that have been started
    long pageable_bytes;          ///< that they took to or from host memory that is not pinned
    long synchronous_allocations; ///< for which SYNC_MEMOPS has been set
};

/// Ends the process with a message unless the rule holds.
void demand(bool holds, const char* rule);

long setting(const char* name, long otherwise);

} // namespace isoshmem::stand_in

// What it offers beyond a driver.
extern "C" {

/// Where the CPU finds the bytes of a device pointer; a host pointer comes back as it is.
void* stand_in_backing(const void* pointer);
void stand_in_count(isoshmem::stand_in::Counts* counts);

/// How many copies the calling thread has started with pageable memory, for which a driver may block it.
long stand_in_blocking_copies();

/// Whether the calling thread has a current context.
bool stand_in_has_context();

/// As a kernel that faults: every later copy fails.
void stand_in_fault();
}
