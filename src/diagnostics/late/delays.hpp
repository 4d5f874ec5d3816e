// How long late delivery takes its time. Thread-safe.
//
// A missing fence shows only if the gap outlasts the target's wake-up, which can take milliseconds, and no
// loop could afford that at every turn. So the first few uses of each call site get long delays, later ones
// get them now and then, and all of them together take a bounded share of the run.
#pragma once

#include "base/backoff.hpp"

#include <mutex>
#include <optional>
#include <unordered_map>

namespace isoshmem {

class Delays {
public:
    explicit Delays(std::uint64_t seed) : seed_(seed) {}

    /// How long an operation stays if nothing completes it.
    Clock::duration stay_for(const void* site);

    /// Between the deliveries of two operations.
    Clock::duration gap_between(const void* first_site, const void* second_site);

    /// A seed by which to shuffle operations that end with this site's, or nothing to reverse them.
    std::optional<std::uint64_t> shuffle_for(const void* last_site);

    /// For a stay that has run its course.
    void note_delay(Clock::duration delay);

private:
    /// A choice depends on the seed and on how often its occasion has arisen, never on timing.
    struct Turn {
        std::uint64_t number;
        std::uint64_t random;
    };

    Turn next_turn(std::uint64_t occasion);
    Clock::duration delay_for(std::uint64_t occasion);

    std::uint64_t seed_;
    std::mutex mutex_;
    std::unordered_map<std::uint64_t, std::uint64_t> turns_;
    Clock::time_point start_ = Clock::now();
    Clock::duration spent_{};
};

} // namespace isoshmem
