// The thread that ends the job when this PE is stuck where the heartbeats cannot tell.
//
// They need a worker's lock, and under it TCP's connect to a host that is cut off can wait for minutes.
// UCX_TCP_CONN_NB is no way out, since with it a connection that a busy listener resets is not tried again.
// Nor are there heartbeats with the launcher, or while the network closes.
#pragma once

#include "base/thread.hpp"
#include "routes/network/network.hpp"

namespace isoshmem {

/// Counts for how many samples in a row something has stayed in the same step. Samples, not seconds, so that
/// a job that is suspended as a whole does not run out of time.
class StuckCount {
public:
    /// `step` is empty while nothing is under way.
    int sample(std::optional<std::uint64_t> step) {
        count_ = step && step == last_step_ ? count_ + 1 : 0;
        last_step_ = step;
        return count_;
    }

private:
    std::optional<std::uint64_t> last_step_;
    int count_ = 0;
};

class Watchdog {
public:
    Watchdog(Network& network, int peer_timeout);

private:
    void check();

    Network& network_;
    int peer_timeout_;
    StuckCount look_up_;
    StuckCount closing_;
    std::vector<StuckCount> locks_; ///< by channel
    PeriodicThread thread_;
};

} // namespace isoshmem
