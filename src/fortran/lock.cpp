// A lock in Fortran is a default INTEGER, which is too short for the queue lock of C. This is a ticket lock
// in PE 0's copy of it. The high half counts the tickets that have been taken, and the low half those served.
#include "fortran/binding.hpp"

#include <thread>

namespace isoshmem::fortran {
namespace {

constexpr int home = 0;
constexpr std::uint32_t one_ticket = 1U << 16;

std::uint32_t served(std::uint32_t state) {
    return state % one_ticket;
}

std::uint32_t taken(std::uint32_t state) {
    return state / one_ticket;
}

} // namespace
} // namespace isoshmem::fortran

using namespace isoshmem::fortran;

ISOSHMEM_FORTRAN void shmem_set_lock_(std::uint32_t* lock) {
    std::uint32_t state = shmem_uint32_atomic_fetch_add(lock, one_ticket, home);
    const std::uint32_t ticket = taken(state);
    if (served(ticket + 1) == served(state)) {
        end_job("shmem_set_lock", "more than 65,535 PEs want this lock at once. Use several locks.");
    }
    for (; served(state) != ticket; state = shmem_uint32_atomic_fetch(lock, home)) {
        // Those further back ask less often, which leaves the home PE to those at the front.
        std::this_thread::sleep_for(std::chrono::microseconds(served(ticket - state) - 1));
        std::this_thread::yield();
    }
}

ISOSHMEM_FORTRAN int shmem_test_lock_(std::uint32_t* lock) {
    const std::uint32_t state = shmem_uint32_atomic_fetch(lock, home);
    if (served(state) == taken(state) &&
        shmem_uint32_atomic_compare_swap(lock, state, state + one_ticket, home) == state) {
        return 0;
    }
    std::this_thread::yield();
    return 1;
}

ISOSHMEM_FORTRAN void shmem_clear_lock_(std::uint32_t* lock) {
    shmem_quiet();
    const std::uint32_t state = shmem_uint32_atomic_fetch(lock, home);
    if (served(state) == taken(state)) {
        end_job("shmem_clear_lock", "the lock is not held. Call shmem_set_lock first.");
    }
    // The low half wraps around without carrying into the high one.
    shmem_uint32_atomic_fetch_add(lock, served(state + 1) - served(state), home);
}
