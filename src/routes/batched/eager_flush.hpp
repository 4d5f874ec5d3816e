// Decides when a channel sends its batches at once, for a program that polls a flag with ordinary loads.
//
// The library cannot see such a program waiting, so each of its puts would stay in a batch until the next
// tick. One rule covers that: batching goes on only while it gathers more than a few operations. When a tick
// finds that it has not, the next batches leave at once, and then batching is tried again.
#pragma once

#include "progress/source.hpp"

#include <cstdint>
#include <optional>
#include <utility>

namespace isoshmem {

class EagerFlush {
public:
    static constexpr std::uint64_t few = 6;

    /// The time between tries doubles while they fail, up to this many batches.
    static constexpr std::uint64_t most_batches = 2048;

    /// The channel's first open batch has been opened by its `operations`-th. Returns whether to send it now.
    bool opened(Clock::time_point now, std::uint64_t operations) {
        opened_at_ = now;
        operations_at_opening_ = operations;
        note_call(now);
        return left_ > 0;
    }

    /// It has been sent, as `opened` advised.
    void sent(Clock::time_point now) {
        --left_;
        needless_until_ = now + (now - opened_at_);
    }

    bool has_unreviewed_send() const { return needless_until_.has_value(); }

    /// The program makes a call that would have joined or sent the last batch. If that comes sooner than the
    /// send took, the send was needless, and a few of those in a row show a stream.
    void note_call(Clock::time_point now) {
        if (const auto until = std::exchange(needless_until_, std::nullopt)) {
            needless_ = now < *until ? needless_ + 1 : 0;
            if (needless_ >= few) {
                left_ = granted_ = 0;
            }
        }
    }

    /// A tick has found batches still open. One that was opened just before it proves nothing.
    void left_to_tick(Clock::time_point now, std::uint64_t operations) {
        if (operations - operations_at_opening_ >= few) {
            left_ = granted_ = 0;
        } else if (now - opened_at_ >= tick / 4) {
            left_ = granted_ = std::clamp(2 * granted_, few * few, most_batches);
            needless_ = 0;
        }
    }

private:
    std::uint64_t granted_ = 0;
    std::uint64_t left_ = 0;
    std::uint64_t needless_ = 0;
    Clock::time_point opened_at_;
    std::uint64_t operations_at_opening_ = 0;
    std::optional<Clock::time_point> needless_until_;
};

} // namespace isoshmem
