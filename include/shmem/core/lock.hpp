// Mutual exclusion among all PEs and their threads.
#pragma once

#include "../detail/core/arithmetic.hpp"
#include "../rma/symmetric_array.hpp"

namespace shmem {
namespace detail {

/// std::lock takes one lock, tries the next, and on failure releases and starts over. With fair locks that
/// can go on for ever, since a lock with a queue is never free. So a thread that has just retreated in that
/// way waits before it queues again, for a random time that grows.
class retreats {
public:
    static retreats& of_this_thread() noexcept {
        static thread_local constinit retreats own;
        return own;
    }

    void note_try(bool succeeded) noexcept { last_ = succeeded ? step::other : step::failed_try; }
    void note_unlock() noexcept { last_ = last_ == step::other ? step::other : step::retreat; }

    void before_lock();

private:
    enum class step { other, failed_try, retreat };

    step last_ = step::other;
    int in_a_row_ = 0;
};

} // namespace detail

/// A lock for std::scoped_lock and its kin. PEs get it in the order in which they asked, and unlock completes
/// the holder's operations on the default context. Construction and destruction are collective on the world.
class mutex {
public:
    /// Waits for the lock. The thread must not hold it already.
    void lock();

    /// Takes the lock if it is free, and says whether it did.
    bool try_lock();

    /// For the thread that holds it.
    void unlock();

private:
    symmetric_array<long> word_{1};
    std::mutex threads_; // the library's lock belongs to a PE, not to a thread
};

/// OpenSHMEM's name for it, which a class with a member called lock cannot have.
using lock = mutex;

} // namespace shmem
