// A spin lock that costs no atomic instruction while one thread does nearly all the locking.
//
// A thread that has taken it many times in a row gets the bias. From then on it only stores a flag of its own
// and checks that it still has the bias. Any other thread first takes the bias away, and pays for both of
// them with membarrier, which acts as a full fence in every thread of the process. Where the kernel refuses
// that call, nobody gets the bias.
#pragma once

#include "base/backoff.hpp"
#include "base/bytes.hpp"

namespace isoshmem {

/// A thread may hold only one of these at a time.
class BiasedLock {
public:
    /// Registering takes milliseconds in a process that has threads, so it is best done as the library is
    /// loaded.
    static bool register_for_membarrier();

    /// How many calls of note_use in a row earn the bias. They cost about as much as taking it away does.
    static constexpr unsigned uses_for_bias = 256;

    /// Succeeds only for the thread that has the bias.
    [[gnu::always_inline]] bool try_lock_biased() {
        ThreadFlag* const mine = my_flag_;
        if (bias_.load(std::memory_order_relaxed) != mine) [[unlikely]] {
            return false;
        }
        mine->held.store(this, std::memory_order_release); // it may be what shows another lock to be free
        // With the membarrier in revoke_bias, either that sees the flag or this sees that the bias is gone.
        // No acquire is needed, since no other thread has held the lock since this one did.
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (bias_.load(std::memory_order_relaxed) == mine) [[likely]] {
            return true;
        }
        mine->held.store(nullptr, std::memory_order_release);
        return false;
    }

    bool try_lock() { return try_lock_biased() || try_lock_unbiased(); }

    [[gnu::always_inline]] void lock() {
        if (!try_lock_biased()) {
            lock_unbiased();
        }
    }

    /// Takes the bias away even from this thread, which may then go on to hold other locks too.
    void lock_unbiased();

    // The release pairs with the acquires in try_lock_unbiased.
    [[gnu::always_inline]] void unlock() {
        holders_word_.load(std::memory_order_relaxed)->store(nullptr, std::memory_order_release);
    }

    /// The same after try_lock_biased. Its address depends on no load of the caller's, so later loads need
    /// not wait for those.
    [[gnu::always_inline]] static void unlock_biased() {
        my_flag_->held.store(nullptr, std::memory_order_release);
    }

    /// For the holder, in work that is worth the bias.
    void note_use() {
        if (holders_word_.load(std::memory_order_relaxed) == &spin_word_ && ++uses_ == uses_for_bias)
            [[unlikely]] {
            grant_bias();
        }
    }

    /// For a thread that does not take the lock. It orders nothing that the lock guards.
    bool is_held() const {
        return holders_word_.load(std::memory_order_acquire)->load(std::memory_order_relaxed) == this;
    }

private:
    /// Points to the lock while that is held through this word.
    using Word = std::atomic<const BiasedLock*>;

    /// Never freed, since a lock may refer to it after its thread has ended. A later thread inherits it.
    struct alignas(cache_line) ThreadFlag {
        Word held;
    };

    bool try_lock_unbiased();
    bool revoke_bias();
    void grant_bias();

    static inline constinit ThreadFlag nobody_{};
    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local ThreadFlag* my_flag_ = nullptr;

    std::atomic<ThreadFlag*> bias_ = &nobody_;
    std::atomic<Word*> holders_word_ = &spin_word_; ///< a thread's flag, until a revocation has seen it clear
    Word spin_word_ = nullptr;
    const void* last_thread_ = nullptr;
    unsigned uses_ = 0;
};

} // namespace isoshmem
