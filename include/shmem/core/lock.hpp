// Mutual exclusion among all PEs and their threads.
#pragma once

#include "../detail/core/arithmetic.hpp"
#include "../rma/symmetric_array.hpp"

#include <thread>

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

    void before_lock() {
        in_a_row_ = std::exchange(last_, step::other) == step::retreat ? std::min(in_a_row_ + 1, 16) : 0;
        if (in_a_row_ > 1) {
            const auto now =
                static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
            std::this_thread::sleep_for(
                std::chrono::microseconds(mix(now) % (std::uint64_t{4} << in_a_row_)));
        }
    }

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
    void lock() {
        detail::retreats::of_this_thread().before_lock();
        std::unique_lock turn(threads_);
        shmem_set_lock(word_.data());
        turn.release();
    }

    /// Takes the lock if it is free, and says whether it did.
    bool try_lock() {
        std::unique_lock turn(threads_, std::try_to_lock);
        const bool taken = turn && shmem_test_lock(word_.data()) == 0;
        if (taken) {
            turn.release();
        }
        detail::retreats::of_this_thread().note_try(taken);
        return taken;
    }

    /// For the thread that holds it.
    void unlock() {
        shmem_clear_lock(word_.data());
        threads_.unlock();
        detail::retreats::of_this_thread().note_unlock();
    }

private:
    symmetric_array<long> word_{1};
    std::mutex threads_; // the library's lock belongs to a PE, not to a thread
};

/// OpenSHMEM's name for it, which a class with a member called lock cannot have.
using lock = mutex;

} // namespace shmem
