#include <shmem/core/lock.hpp>

#include <chrono>
#include <thread>

namespace shmem::detail {

void retreats::before_lock() {
    in_a_row_ = std::exchange(last_, step::other) == step::retreat ? std::min(in_a_row_ + 1, 16) : 0;
    if (in_a_row_ > 1) {
        const auto now =
            static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
        std::this_thread::sleep_for(std::chrono::microseconds(mix(now) % (std::uint64_t{4} << in_a_row_)));
    }
}

} // namespace shmem::detail

namespace shmem {

void mutex::lock() {
    detail::retreats::of_this_thread().before_lock();
    std::unique_lock turn(threads_);
    shmem_set_lock(word_.data());
    turn.release();
}

bool mutex::try_lock() {
    std::unique_lock turn(threads_, std::try_to_lock);
    const bool taken = turn && shmem_test_lock(word_.data()) == 0;
    if (taken) {
        turn.release();
    }
    detail::retreats::of_this_thread().note_try(taken);
    return taken;
}

void mutex::unlock() {
    shmem_clear_lock(word_.data());
    threads_.unlock();
    detail::retreats::of_this_thread().note_unlock();
}

} // namespace shmem
