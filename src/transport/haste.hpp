// When a channel stops batching: for a program that puts a flag and then spins on plain memory.
//
// Such a program makes no call that would send its batch, so each of its steps waits for the agent's tick.
// That shows as a tick that finds a few operations which have lain for long. The next ones then leave at
// once, until a ration is spent or the program turns out to be streaming or calling quiet after all.
#pragma once

#include "base/backoff.hpp"

#include <cstdint>
#include <optional>
#include <utility>

namespace isoshmem {

class Haste {
public:
    /// The operations that one stall buys. It bounds the cost of a wrong guess.
    static constexpr int ration = 128;

    /// So many sends in a row that the program followed up at once end the haste.
    static constexpr int most_needless = 4;

    /// A program gets no haste while it asks for batches. What is left of the ration keeps.
    void allow(bool allowed) { allowed_ = allowed; }

    /// A batch has been opened, by the channel's `operations`-th. Returns whether to send it now.
    bool opened(Clock::time_point now, std::uint64_t operations) {
        opened_at_ = now;
        operations_at_opening_ = operations;
        judge_last_send(now);
        return allowed_ && left_ > 0;
    }

    /// It has been sent, as `opened` advised.
    void sent(Clock::time_point now) {
        --left_;
        unjudged_ = now;
    }

    bool awaits_judgement() const { return unjudged_.has_value(); }

    /// The program has made a call that would have joined or sent the last batch.
    void judge_last_send(Clock::time_point now) {
        if (const auto sent_at = std::exchange(unjudged_, std::nullopt)) {
            needless_ = now - *sent_at < at_once ? needless_ + 1 : 0;
            left_ = needless_ < most_needless ? left_ : 0;
        }
    }

    /// The agent's tick has found a batch still open.
    void left_to_tick(Clock::time_point now, std::uint64_t operations) {
        if (allowed_ && now - opened_at_ >= stall && operations - operations_at_opening_ < few) {
            left_ = ration;
            needless_ = 0;
        }
    }

private:
    static constexpr Clock::duration stall = std::chrono::microseconds(200);
    static constexpr std::uint64_t few = 6;
    static constexpr Clock::duration at_once = std::chrono::microseconds(2); // less than a send takes

    bool allowed_ = true;
    int left_ = 0;
    int needless_ = 0;
    Clock::time_point opened_at_;
    std::uint64_t operations_at_opening_ = 0;
    std::optional<Clock::time_point> unjudged_; ///< when the last send ended, if nothing has followed it
};

} // namespace isoshmem
