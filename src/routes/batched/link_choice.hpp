// Which link a node's batch takes. Pure logic.
//
// Any PE of the node can execute it. A stream goes to the sender's counterpart, so that a PE needs one link
// for each node. But a few operations that somebody waits for go straight to their one target, which is
// likelier to be in the library than its neighbours are.
#pragma once

#include "routes/batched/eager_flush.hpp"

namespace isoshmem::batched {

/// Why a batch leaves.
enum class Cause {
    unawaited, ///< it is full, or old
    guess,     ///< see EagerFlush
    awaited
};

class LinkChoice {
public:
    /// For each operation of the open batch, as long as is_stream is false.
    void note_operation(int pe) {
        operations_ = operations_ == 0 || pe == target_ ? operations_ + 1 : EagerFlush::few + 1;
        target_ = pe;
    }

    bool is_stream() const { return operations_ > EagerFlush::few; }

    /// The batch leaves. Gives its target, if that should get it directly. A guess counts once it repeats.
    std::optional<int> take_target(Cause cause) {
        const bool is_lone = operations_ != 0 && !is_stream() && cause != Cause::unawaited;
        const bool repeats = std::exchange(last_lone_target_, is_lone ? target_ : -1) == target_;
        operations_ = 0;
        return is_lone && (cause == Cause::awaited || repeats) ? std::optional(target_) : std::nullopt;
    }

private:
    std::uint64_t operations_ = 0;
    int target_ = -1;
    int last_lone_target_ = -1;
};

} // namespace isoshmem::batched
