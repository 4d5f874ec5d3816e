// The worker's lock: who gets the bias, and that it excludes while the bias moves between threads.
#include "base/biased_lock.hpp"
#include "harness/catch.hpp"

#include <future>
#include <mutex>
#include <thread>

using isoshmem::BiasedLock;

namespace {

void use_often(BiasedLock& lock, unsigned times) {
    for (unsigned use = 0; use < times; ++use) {
        const std::scoped_lock guard(lock);
        lock.note_use();
    }
}

bool has_bias(BiasedLock& lock) {
    return lock.try_lock_biased() && (lock.unlock(), true);
}

bool other_thread_can_lock(BiasedLock& lock) {
    return std::async(std::launch::async, [&] { return lock.try_lock() && (lock.unlock(), true); }).get();
}

} // namespace

TEST_CASE("A thread earns the bias by using the lock alone, and loses it to any other", "[biased_lock]") {
    BiasedLock lock;
    use_often(lock, BiasedLock::uses_for_bias - 1);
    CHECK(other_thread_can_lock(lock));
    use_often(lock, BiasedLock::uses_for_bias - 1);
    CHECK_FALSE(has_bias(lock));
    use_often(lock, 1);
    CHECK(has_bias(lock) == BiasedLock::register_for_membarrier());

    lock.lock();
    CHECK(lock.is_held());
    CHECK_FALSE(other_thread_can_lock(lock));
    CHECK(lock.is_held());
    lock.unlock();
    CHECK_FALSE(lock.is_held());
    CHECK_FALSE(has_bias(lock));
    CHECK(other_thread_can_lock(lock));
}

TEST_CASE("A lock outlives the thread that had its bias", "[biased_lock]") {
    BiasedLock lock;
    std::async(std::launch::async, [&] { use_often(lock, 2 * BiasedLock::uses_for_bias); }).get();
    CHECK_FALSE(lock.is_held());
    CHECK(lock.try_lock());
    CHECK_FALSE(other_thread_can_lock(lock));
    lock.unlock();
}

TEST_CASE("No update is lost while threads keep taking the bias from each other", "[biased_lock]") {
    constexpr long threads = 3;
    constexpr long bursts = 500;
    constexpr long burst = 3L * BiasedLock::uses_for_bias;
    std::array<BiasedLock, 2> locks;
    std::array<long, 2> counts{};
    {
        std::vector<std::jthread> running;
        running.reserve(threads);
        for (long thread = 0; thread < threads; ++thread) {
            running.emplace_back([&] {
                for (long step = 0; step < bursts * burst; ++step) {
                    const auto which = static_cast<std::size_t>(step % 2);
                    const std::scoped_lock guard(locks.at(which));
                    locks.at(which).note_use();
                    ++counts.at(which);
                }
            });
        }
    }
    CHECK(counts[0] + counts[1] == threads * bursts * burst);
}
