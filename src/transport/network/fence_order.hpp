// How a link keeps a fence between its two routes. Pure logic.
//
// A fence only adds to a count. A link that has incomplete operations from before it completes them ahead of
// its next one, unless the route keeps their order anyway.
#pragma once

#include "transport/select_route.hpp"

namespace isoshmem {

class FenceOrder {
public:
    /// Whether an operation on the am route may go, and this object need not hear of it. That route keeps its
    /// own order. The fence stays unpassed, for the sake of a later operation on the rma route.
    bool admits_am(std::uint64_t fences, bool rma_is_complete) const {
        return fences == passed_ || (rma_is_complete && !is_draining_);
    }

    bool has_passed(std::uint64_t fences) const { return fences == passed_; }

    bool is_draining() const { return is_draining_; }

    /// Whether an operation may go, given the channel's count of fences. If not, flush the link and ask
    /// again.
    bool admits(Route route, std::uint64_t fences, bool am_is_complete, bool rma_is_complete) {
        if (am_is_complete && rma_is_complete) {
            passed_ = fences;
            is_draining_ = false;
        }
        if (has_passed(fences) || (route == Route::am && admits_am(fences, rma_is_complete))) {
            return true;
        }
        is_draining_ = true; // or other threads' am operations could keep the link incomplete for ever
        return false;
    }

private:
    std::uint64_t passed_ = 0;
    bool is_draining_ = false;
};

} // namespace isoshmem
