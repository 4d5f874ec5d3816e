// A fair lock in one symmetric long: the queue lock of Mellor-Crummey and Scott.
//
// One half of the long is the tail of the queue, and counts only on the lock's home PE. The other half is
// each PE's own place in the queue, so a waiter watches its own memory and sends nothing. All is 0 when it is
// free.
#pragma once

#include "context/context.hpp"

namespace isoshmem {

class Lock {
public:
    /// `context` numbers PEs as the world does.
    Lock(Context& context, long* address);

    Location location() const { return tail_; }

    void acquire();
    bool try_acquire();
    void release();

private:
    /// A place holds this bit, and the ticket of the next PE. A PE's ticket is its number plus one.
    static constexpr std::uint32_t held = 1U << 31;

    int find_home() const;
    std::uint32_t my_place() const;
    std::uint32_t fetch(Location at, AtomicKind kind, std::uint32_t operand, std::uint32_t comparand, int pe);
    void mark_place(std::uint32_t ticket, std::uint32_t bits);

    Context& context_;
    const void* address_;
    Location tail_;
    Location place_;
    int me_;
    int home_;
    std::uint32_t ticket_;
};

} // namespace isoshmem
