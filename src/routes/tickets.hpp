// Tickets for a sender whose operations are complete when some counters have grown far enough. Thread-safe.
#pragma once

#include "routes/sender.hpp"

#include <vector>

namespace isoshmem {

struct Condition {
    std::uint64_t* counter;
    std::uint64_t least;

    // The acquire pairs with the release of whoever advances the counter, so results are visible.
    bool holds() const { return std::atomic_ref(*counter).load(std::memory_order_acquire) >= least; }
};

class Tickets {
public:
    /// The ticket is reached when this condition holds, and all earlier ones.
    [[gnu::noinline]] Ticket add(Condition condition) {
        const std::scoped_lock lock(lock_);
        conditions_.push_back(condition);
        return ++added_;
    }

    bool reached(Ticket ticket) {
        const std::scoped_lock lock(lock_);
        while (next_ < conditions_.size() && conditions_[next_].holds()) {
            ++next_;
        }
        if (2 * next_ >= conditions_.size()) {
            conditions_.erase(conditions_.begin(),
                              conditions_.begin() + static_cast<std::ptrdiff_t>(std::exchange(next_, 0)));
        }
        return added_ - (conditions_.size() - next_) >= ticket;
    }

private:
    SpinLock lock_;
    std::vector<Condition> conditions_;
    std::size_t next_ = 0; ///< the first that has not been seen to hold
    Ticket added_ = 0;
};

} // namespace isoshmem
