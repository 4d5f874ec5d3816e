// What a PE tells the others of its waits, so that they can tell a job that is stuck from one that is slow.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace isoshmem {

/// What other PEs can find out about this one. It lies at the start of the control segment.
struct PeStatus {
    std::uint64_t wait;  ///< numbers the wait in which the whole PE is blocked; 0 while it runs
    std::uint64_t looks; ///< grows while it is blocked, unless it is also stopped
    std::uint64_t needs_every_pe;
    std::uint64_t has_left; ///< it is exiting without finalize
    std::array<char, 64> routine;
};

/// The same for the checker, which has stricter conditions and more to say.
struct BlockedStatus {
    std::uint64_t wait;
    std::uint64_t looks;
    std::array<char, 496> description;
};

/// Sets a field of a status. Readers take samples and act only on ones that repeat, so no order is needed.
inline void publish(std::uint64_t& field, std::uint64_t value) {
    std::atomic_ref(field).store(value, std::memory_order_relaxed);
}

} // namespace isoshmem
