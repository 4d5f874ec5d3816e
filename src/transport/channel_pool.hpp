// All of a PE's channels. One whose context is destroyed keeps its connections and serves the next context,
// so that creating contexts is cheap and no endpoint closes while the job runs.
#pragma once

#include "job/machine.hpp"
#include "transport/watchdog.hpp"

namespace isoshmem {

class ChannelPool {
public:
    ChannelPool(Fabric& fabric, const NetworkTerms& terms, Doorbell& doorbell)
        : fabric_(fabric), terms_(terms), doorbell_(doorbell) {}

    /// Throws an Error if a new one is needed and cannot be made.
    Channel& take() {
        const std::scoped_lock lock(mutex_);
        if (idle_.empty()) {
            // UCX opens sockets on first use and cannot recover from a lack of them, so half stay in reserve.
            if (!channels_.empty() && free_descriptor_share() < 0.5) {
                fail("too few files may be opened for another context. Raise the limit (ulimit -n).");
            }
            const auto number = static_cast<std::uint16_t>(channels_.size());
            channels_.push_back(std::make_unique<Channel>(fabric_, terms_, doorbell_, number));
            watchdog_.watch(*channels_.back());
            return *channels_.back();
        }
        Channel& channel = *idle_.back();
        idle_.pop_back();
        return channel;
    }

    void give_back(Channel& channel) {
        const std::scoped_lock lock(mutex_);
        idle_.push_back(&channel);
    }

    void for_each(const auto& visit) {
        const std::scoped_lock lock(mutex_);
        for (const std::unique_ptr<Channel>& channel : channels_) {
            visit(*channel);
        }
    }

    /// Not at construction, where the thread's stack would use up the memory that UCX needs to start.
    void start_watchdog() { watchdog_.start(terms_.settings.peer_timeout); }

    /// See Channel::retire.
    void retire() {
        watchdog_.stop();
        for_each([](Channel& channel) { channel.retire(); });
    }

private:
    Fabric& fabric_;
    const NetworkTerms& terms_;
    Doorbell& doorbell_;
    std::mutex mutex_;
    std::vector<std::unique_ptr<Channel>> channels_;
    std::vector<Channel*> idle_;
    Watchdog watchdog_; ///< stops before the channels go
};

} // namespace isoshmem
