// Decides when a channel sends its batches at once, for a program that polls a flag with ordinary loads.
//
// The library cannot see such a program waiting, so each of its puts would stay in a batch until the agent's
// next tick. The sign is a tick that finds a few operations which have waited long. The next batches are then
// sent at once, until a budget is spent or the program turns out to be streaming or calling quiet after all.
#pragma once

#include "base/backoff.hpp"

#include <cstdint>
#include <optional>
#include <utility>

namespace isoshmem {

class EagerFlush {
public:
    /// The batches that are sent at once after one stall. It bounds the cost of a wrong guess.
    static constexpr int budget = 128;

    /// So many sends in a row that the program followed up at once end the eager flush.
    static constexpr int most_needless = 4;

    /// It is not allowed in a batching session. The rest of the budget is kept for afterwards.
    void allow(bool allowed) { allowed_ = allowed; }
    bool is_allowed() const { return allowed_; }

    /// An urgent operation has been sent. If it was the flag of a long put, the next such put can wait for
    /// its own.
    void note_flag(bool follows_long_put) { flags_follow_ = follows_long_put; }

    /// A batch has been opened, by the channel's `operations`-th. Returns whether to send it now.
    bool opened(Clock::time_point now, std::uint64_t operations, bool by_long_put = false) {
        opened_at_ = now;
        operations_at_opening_ = operations;
        review_last_send(now);
        return allowed_ && left_ > 0 && !(by_long_put && flags_follow_);
    }

    /// It has been sent, as `opened` advised.
    void sent(Clock::time_point now) {
        --left_;
        unreviewed_ = now;
    }

    bool has_unreviewed_send() const { return unreviewed_.has_value(); }

    /// The program has made a call that would have joined or sent the last batch.
    void review_last_send(Clock::time_point now) {
        if (const auto sent_at = std::exchange(unreviewed_, std::nullopt)) {
            needless_ = now - *sent_at < at_once ? needless_ + 1 : 0;
            left_ = needless_ < most_needless ? left_ : 0;
        }
    }

    /// The agent's tick has found a batch still open.
    void left_to_tick(Clock::time_point now, std::uint64_t operations) {
        if (allowed_ && now - opened_at_ >= stall && operations - operations_at_opening_ < few) {
            left_ = budget;
            needless_ = 0;
            flags_follow_ = false;
        }
    }

private:
    static constexpr Clock::duration stall = std::chrono::microseconds(200);
    static constexpr std::uint64_t few = 6;
    static constexpr Clock::duration at_once = std::chrono::microseconds(2); // less than a send takes

    bool allowed_ = true;
    bool flags_follow_ = false;
    int left_ = 0;
    int needless_ = 0;
    Clock::time_point opened_at_;
    std::uint64_t operations_at_opening_ = 0;
    std::optional<Clock::time_point> unreviewed_; ///< when the last send ended, if nothing has followed it
};

} // namespace isoshmem
