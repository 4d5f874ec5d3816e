// The one wait loop. A waiting thread serves the network and the mailbox, advances collectives, and backs off
// when nothing happens.
#pragma once

#include "transport/progress/agent.hpp"

namespace isoshmem {

class Channel;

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

    /// A thread that holds something which a collective may need must leave those to other threads.
    enum class Collectives { advanced, left };

    /// Returns once `done()` is true. `channel` is the one on which the awaited traffic arrives, if that is
    /// not the service channel.
    template <class Condition>
    [[gnu::always_inline]] void wait_until(const Condition& done, Awaited awaited, Channel* channel = nullptr,
                                           Collectives collectives = Collectives::advanced) {
        if (!done()) {
            Wait wait(*this, awaited, channel, collectives);
            do {
                wait.pause();
            } while (!done());
        }
    }

    /// For a test that has failed: the program is probably polling, and what it polls for needs a chance.
    void after_failed_test();

    // Set before any thread waits.
    WaitObserver* observer = nullptr;
    LongWaitObserver* long_wait_observer = nullptr;

private:
    class Wait {
    public:
        Wait(Progress& progress, Awaited awaited, Channel* channel, Collectives collectives);
        Wait(const Wait&) = delete;
        Wait& operator=(const Wait&) = delete;
        ~Wait() {
            if (polls_mailbox_ || polls_service_ || sleeps_ != 0 || progress_.observer != nullptr) {
                end();
            }
        }

        void pause() {
            if (work_ != nullptr && work_->is_pending() && advance_work()) [[unlikely]] {
                return;
            }
            if (mailbox_ != nullptr && ++polls_ > polls_before_mailbox && serve_mailbox()) [[unlikely]] {
                return;
            }
            if (channel_ == nullptr || !serve_network()) {
                backoff_.pause();
                if (backoff_.asleep()) [[unlikely]] {
                    after_sleep();
                }
            }
        }

    private:
        /// Most barriers are over sooner, and so pay nothing for the mailbox.
        static constexpr std::uint64_t polls_before_mailbox = 32;

        void set_polls_mailbox(bool polls);
        void set_polls_service(bool polls);
        void note_traffic();
        bool advance_work();
        bool serve_mailbox();
        bool serve_network();
        void after_sleep();
        void end();

        Progress& progress_;
        Awaited awaited_;
        Channel* channel_;
        Channel* other_channel_ = nullptr;
        MailboxServer* mailbox_;
        BackgroundWork* work_;
        std::uint64_t polls_;
        Backoff backoff_;
        std::uint64_t sleeps_ = 0;
        std::uint64_t agent_activity_ = 0;
        std::uint64_t traffic_ = 0;
        bool polls_service_ = false;
        bool polls_mailbox_ = false;
    };

    /// That of a context on which this thread has operations under way, or null.
    Channel* other_channel_in_use() const;

    Agent agent_;
};

} // namespace isoshmem
