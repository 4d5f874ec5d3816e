// Which link a node's batch takes. Pure logic.
//
// Any PE of the node can execute it. A stream goes to the sender's counterpart, so that a PE needs one link
// for each node. But a few operations for one PE go straight to it, since it is likelier to be in the library
// than its neighbours are. A link is opened for that only if somebody waits for them.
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
    struct Target {
        int pe;
        bool deserves_link;

        bool operator==(const Target&) const = default;
    };

    /// For each operation of the open batch, as long as is_stream is false.
    void note_operation(int pe) {
        operations_ = operations_ == 0 || pe == target_ ? operations_ + 1 : unsigned{EagerFlush::few} + 1;
        target_ = pe;
    }

    bool is_stream() const { return operations_ > EagerFlush::few; }

    /// The batch leaves. Gives its target, unless it is part of a stream. A guess counts once it repeats.
    std::optional<Target> take_target(Cause cause) {
        const bool is_lone = operations_ != 0 && !is_stream();
        const bool is_wanted = is_lone && cause != Cause::unawaited;
        const bool repeats = std::exchange(last_wanted_, is_wanted ? target_ : -1) == target_;
        operations_ = 0;
        return is_lone ? std::optional(Target{target_, is_wanted && (cause == Cause::awaited || repeats)})
                       : std::nullopt;
    }

private:
    unsigned operations_ = 0;
    int target_ = -1;
    int last_wanted_ = -1;
};

} // namespace isoshmem::batched
