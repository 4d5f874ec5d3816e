#include "base/biased_lock.hpp"

#include "base/exiting.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <mutex>
#include <utility>

namespace isoshmem {
namespace {

bool membarrier(int command) {
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

} // namespace

bool BiasedLock::register_for_membarrier() {
    static const bool is_registered = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    return is_registered;
}

bool BiasedLock::try_lock_unbiased() {
    if (spin_word_.exchange(this, std::memory_order_acquire) != nullptr) {
        return false;
    }
    if (exiting::excludes_this_thread()) [[unlikely]] {
        spin_word_.store(nullptr, std::memory_order_release);
        exiting::stop_this_thread();
    }
    if (holders_word_.load(std::memory_order_relaxed) != &spin_word_ && !revoke_bias()) [[unlikely]] {
        spin_word_.store(nullptr, std::memory_order_release);
        return false;
    }
    const void* const this_thread = static_cast<const void*>(&my_flag_);
    if (std::exchange(last_thread_, this_thread) != this_thread) {
        uses_ = 0;
    }
    return true;
}

// False if the thread that had the bias still holds the lock.
bool BiasedLock::revoke_bias() {
    if (bias_.exchange(&nobody_, std::memory_order_relaxed) != &nobody_ &&
        !membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) {
        abort_job("the kernel has stopped allowing membarrier. Install any seccomp filter before the program "
                  "starts.");
    }
    if (holders_word_.load(std::memory_order_relaxed)->load(std::memory_order_acquire) == this) {
        return false;
    }
    holders_word_.store(&spin_word_, std::memory_order_release);
    uses_ = 0;
    return true;
}

// The holder often shares this core: it is the PE's agent, or one of its threads.
void BiasedLock::lock_unbiased() {
    for (Backoff backoff(true); !try_lock_unbiased();) {
        do {
            backoff.pause();
        } while (is_held());
    }
}

void BiasedLock::grant_bias() {
    static SpinLock pool_lock;
    static std::vector<ThreadFlag*>& pool = *new std::vector<ThreadFlag*>;
    static const pthread_key_t at_thread_end = [] {
        pthread_key_t key{};
        pthread_key_create(&key, [](void*) {
            const std::scoped_lock lock(pool_lock);
            pool.push_back(std::exchange(my_flag_, nullptr));
        });
        return key;
    }();
    if (!register_for_membarrier()) {
        return;
    }
    if (my_flag_ == nullptr) {
        const std::scoped_lock lock(pool_lock);
        if (pool.empty()) {
            pool.push_back(new ThreadFlag{});
        }
        my_flag_ = pool.back();
        pool.pop_back();
        pthread_setspecific(at_thread_end, my_flag_);
    }
    // The caller goes on holding the lock, now through its flag.
    my_flag_->held.store(this, std::memory_order_relaxed);
    holders_word_.store(&my_flag_->held, std::memory_order_release);
    bias_.store(my_flag_, std::memory_order_relaxed);
    spin_word_.store(nullptr, std::memory_order_release);
}

} // namespace isoshmem
