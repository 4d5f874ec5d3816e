// All of a PE's channels. One whose context is destroyed keeps its connections and serves the next context,
// so that creating contexts is cheap and no endpoint closes while the job runs.
#pragma once

#include "job/machine.hpp"
#include "transport/network/channel.hpp"

namespace isoshmem {

class ChannelPool {
public:
    /// The service channel, and one for each context of the program's.
    static constexpr std::size_t capacity = 4096 + 1;

    ChannelPool(Transport& transport, ucp_context_h context) : transport_(transport), context_(context) {}

    /// Throws an Error if a new one is needed and cannot be made.
    Channel& take() {
        const std::scoped_lock lock(mutex_);
        if (!idle_.empty()) {
            Channel& channel = *idle_.back();
            idle_.pop_back();
            return channel;
        }
        // UCX opens sockets on first use and cannot recover from a lack of them, so half stay in reserve.
        const std::uint16_t number = size_;
        if (number != 0 && descriptors_run_short()) {
            fail("too few files may be opened for another context. Raise the limit (ulimit -n).");
        }
        channels_.at(number) = std::make_unique<Channel>(transport_, context_, number);
        ++size_;
        return *channels_.at(number);
    }

    void give_back(Channel& channel) {
        const std::scoped_lock lock(mutex_);
        idle_.push_back(&channel);
    }

    /// By number. Channels are only ever added, so this needs no lock.
    std::span<const std::unique_ptr<Channel>> all() const { return {channels_.data(), size_}; }

    Channel& service() const { return *channels_[Channel::service_number]; }

private:
    Transport& transport_;
    ucp_context_h context_;
    std::mutex mutex_;
    std::vector<Channel*> idle_;
    std::atomic<std::uint16_t> size_ = 0;
    std::array<std::unique_ptr<Channel>, capacity> channels_;
};

} // namespace isoshmem
