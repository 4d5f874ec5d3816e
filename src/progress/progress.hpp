// The one wait loop. A waiting thread polls the sources, and backs off when nothing happens.
#pragma once

#include "progress/agent.hpp"

namespace isoshmem {

/// What has to happen for a wait to end.
enum class Awaited {
    transfer, ///< only the network and other PEs' agents are needed
    some_pe,  ///< another PE's program must act
    every_pe, ///< the program of every PE must act
};

/// Hears of every wait, on the thread that waits.
class WaitObserver {
public:
    virtual void wait_began(Awaited awaited) = 0;
    virtual void wait_ended() = 0;

protected:
    ~WaitObserver() = default;
};

/// Hears of the waits that last long, on the thread that waits.
class LongWaitObserver {
public:
    /// About every 70 ms, after a poll that has failed. `calls` counts these within the wait, from 1.
    /// `traffic` is what this PE has served since the last.
    virtual void still_waiting(Awaited awaited, std::uint64_t calls, std::uint64_t traffic) = 0;
    virtual void long_wait_ended(Awaited awaited) = 0;

protected:
    ~LongWaitObserver() = default;
};

class Progress {
public:
    Agent& agent() { return agent_; }
    bool is_oversubscribed() const { return agent_.cpus.oversubscribed; }

    /// For a source that every wait polls. It is the agent's too.
    void add_shared(Source& source);

    /// The agent's index for the source on which the calling thread last started an operation, if that is not
    /// shared. A wait for another PE polls it too. It is only a hint.
    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local std::size_t last_used = SIZE_MAX;

    /// Returns once `done()` is true. If the wait needs `only` one source, it leaves the others to the agent.
    template <class Condition>
    [[gnu::always_inline]] void wait_until(const Condition& done, Awaited awaited, Source* only = nullptr) {
        if (!done()) {
            Wait wait(*this, awaited, only);
            do {
                wait.pause();
            } while (!done());
        }
    }

    /// For a test that has failed: the program is probably polling, and what it polls for needs a chance.
    void after_failed_test();

    // Set before any thread waits.
    Backoff::PollCost poll_cost = Backoff::PollCost::quick;
    WaitObserver* observer = nullptr;
    LongWaitObserver* long_wait_observer = nullptr;

private:
    static constexpr std::size_t most_shared = 3;
    using Sources = std::array<Source*, most_shared + 1>;

    class Wait {
    public:
        Wait(Progress& progress, Awaited awaited, Source* only);
        Wait(const Wait&) = delete;
        Wait& operator=(const Wait&) = delete;
        ~Wait() {
            if (is_polling_ || sleeps_ != 0 || progress_.observer != nullptr) {
                end();
            }
        }

        void pause() {
            if (sources_.empty() || !poll_sources()) {
                backoff_.pause();
                if (backoff_.asleep()) [[unlikely]] {
                    after_sleep();
                }
            }
        }

    private:
        bool poll_sources();
        void set_polling(bool is_polling);
        void after_sleep();
        void end();

        Progress& progress_;
        Awaited awaited_;
        Sources storage_;
        std::span<Source* const> sources_;
        Backoff backoff_;
        std::uint64_t polls_ = 0;
        std::uint64_t sleeps_ = 0;
        std::uint64_t agent_activity_ = 0;
        std::uint64_t traffic_ = 0;
        bool is_polling_ = false;
    };

    std::span<Source* const> begin_wait(Awaited awaited, Source* only, Sources& storage) const;

    std::atomic<std::size_t> n_shared_ = 0;
    std::array<Source*, most_shared> shared_{};
    std::mutex mutex_;
    Agent agent_;
};

} // namespace isoshmem
