// The one wait loop. A waiting thread serves the network, backs off, and says that it is blocked once it
// sleeps.
#pragma once

#include "base/backoff.hpp"
#include "context/status.hpp"

#include <sys/types.h>

#include <cstdint>
#include <mutex>
#include <optional>

namespace isoshmem {

class Channel;
class MailServer;
class Network;

/// What has to happen for a wait to end.
enum class Awaited {
    transfer, ///< only the network and other PEs' agents are needed
    some_pe,  ///< another PE's program must act
    every_pe, ///< the program of every PE must act
};

/// Hears of the waits of all threads, on the thread that waits. It may wait for transfers itself.
class WaitObserver {
public:
    virtual void wait_began(Awaited awaited) = 0;
    virtual void wait_ended(Awaited awaited) = 0;

    /// About every 100 ms of a wait for other PEs, after a look that has failed.
    virtual void still_waiting() = 0;

protected:
    ~WaitObserver() = default;
};

struct WaitTerms {
    bool crowded = false; ///< this PE shares its cores with others
    bool multithreaded = false;
    int foreign_threads = 0; ///< those of PMIx and UCX

    /// A PE of this node whose death this one reports, for launchers that let the survivors run on.
    struct Neighbour {
        int pe;
        pid_t process;
    };
    std::optional<Neighbour> neighbour;
};

class Waiting {
public:
    Waiting(const WaitTerms& terms, Network* network, PeStatus& status)
        : terms_(terms), network_(network), status_(status) {}

    /// Returns once `done()` is true. `channel` is the one on which the awaited traffic arrives, if that is
    /// not the service channel.
    template <class Condition>
    void until(const Condition& done, Awaited awaited, Channel* channel = nullptr) {
        if (!done()) {
            Wait wait(*this, awaited, channel);
            do {
                wait.pause();
            } while (!done());
        }
    }

    /// For a test that has failed: the program is probably polling, and what it polls for needs a chance.
    void after_failed_test();

    /// From now on, waits serve the mailbox too. The release pairs with the acquire of each.
    void start_serving(MailServer& mail) { mail_.store(&mail, std::memory_order_release); }

    /// Before any thread waits.
    void set_observer(WaitObserver* observer) { observer_ = observer; }

    void announce_leaving();

private:
    class Wait {
    public:
        Wait(Waiting& waiting, Awaited awaited, Channel* channel);
        Wait(const Wait&) = delete;
        Wait& operator=(const Wait&) = delete;
        ~Wait() {
            if (attending_) {
                set_attending(false);
            }
            if (serving_) {
                set_serving(false);
            }
            if (sleeps_ != 0) {
                wake();
            }
            if (waiting_.observer_ != nullptr) [[unlikely]] {
                waiting_.observer_->wait_ended(awaited_);
            }
        }

        void pause() {
            if (mail_ != nullptr && ++looks_ > looks_before_mail && serve_mail()) [[unlikely]] {
                return;
            }
            if (channel_ == nullptr || !serve()) {
                backoff_.pause();
                if (backoff_.asleep()) [[unlikely]] {
                    after_sleep();
                }
            }
        }

    private:
        /// Most barriers are over sooner, and so pay nothing for the mailbox.
        static constexpr std::uint64_t looks_before_mail = 32;

        void set_attending(bool attending);
        bool serve_mail();
        void set_serving(bool serving);
        bool serve();
        void after_sleep();
        void publish_blocked();
        void check_neighbour();
        void wake();

        Waiting& waiting_;
        Awaited awaited_;
        Channel* channel_;
        Channel* other_channel_ = nullptr;
        MailServer* mail_;
        std::uint64_t looks_;
        Backoff backoff_;
        std::uint64_t sleeps_ = 0;
        std::uint64_t agent_activity_ = 0;
        std::uint64_t traffic_ = 0; ///< since the status was last published
        bool serving_ = false;
        bool attending_ = false;
        bool neighbour_missed_ = false;
    };

    /// That of a context on which this thread has operations under way, or null.
    Channel* other_channel_in_use() const;

    WaitTerms terms_;
    Network* network_;
    std::atomic<MailServer*> mail_ = nullptr;
    WaitObserver* observer_ = nullptr;
    PeStatus& status_;

    std::mutex status_mutex_;
    int blocked_threads_ = 0;
    std::uint64_t waits_ = 0;
};

} // namespace isoshmem
