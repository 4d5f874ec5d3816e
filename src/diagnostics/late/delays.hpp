// How long late delivery takes its time, and when it hurries instead. Thread-safe.
//
// A missing fence shows only if the gap outlasts the target's wake-up, which can take milliseconds, and no
// loop could afford that at every turn. So the first few uses of each call site get long delays, later ones
// get them now and then, and all of them together take a bounded share of the run.
//
// A write that overtakes a read needs the opposite: a writer that delivers at once, and a reader that lags.
// The first uses of a site take turns between the two in runs of three, and the seed says which comes first.
#pragma once

#include "base/backoff.hpp"

#include <mutex>
#include <optional>
#include <unordered_map>

namespace isoshmem {

class Delays {
public:
    Delays(std::uint64_t seed, int my_pe, int n_pes);

    /// Whether an operation is delivered at once.
    bool is_early(const void* site);

    /// How long this PE sleeps after a wait or a collective.
    Clock::duration lag_after(const void* site);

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

    bool is_early_run(std::uint64_t turn) const;

    std::uint64_t job_seed_;
    std::uint64_t my_pe_;
    std::uint64_t pe_bits_;
    std::uint64_t seed_; ///< this PE's
    std::mutex mutex_;
    std::unordered_map<std::uint64_t, std::uint64_t> turns_;
    Clock::time_point start_ = Clock::now();
    Clock::duration spent_{};
    Clock::duration lagged_{};
};

} // namespace isoshmem
