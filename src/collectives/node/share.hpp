// The direct algorithm: each local peer offers its source as one block, and reads what it needs of the
// others'.
#pragma once

#include "collectives/node/offer.hpp"

namespace isoshmem {

struct SharedSource {
    Signature signature;
    std::span<const std::byte> bytes;
    bool declines = false; ///< if any member does, nothing is read
};

/// A step that a collective does not need.
struct NoStep {
    Task operator()(auto...) const { return {}; }
};

[[gnu::noinline]] Task share_later(Group& group, SharedSource source, auto read, auto afterwards,
                                   auto meanwhile) {
    group.begin(source.signature);
    Offerer offerer(group, source.bytes, 1, source.bytes.size(), 1, source.declines);
    do {
        offerer.prepare_block();
        auto all_have_posted = group.exchange();
        static_cast<void>(meanwhile());
        co_await all_have_posted;
    } while (offerer.finish_round(read));
    if (offerer.needs_last_sync()) {
        co_await group.sync_local_peers();
    }
    Task rest = afterwards(offerer.is_declined());
    co_await rest;
}

/// Each round calls `meanwhile()` while this PE's post is on the way, and then `read(offerer)`. A source of
/// up to piece_size takes one round. Once nobody reads the source any more, `afterwards(is_declined)` gives
/// what is left to do.
///
/// Callers are flattened, which saves a short collective a fifth of its instructions.
template <class Afterwards = NoStep, class Meanwhile = NoStep>
Task share(Group& group, Start start, const SharedSource& source, const auto& read,
           const Afterwards& afterwards = {}, const Meanwhile& meanwhile = {}) {
    if (start == Start::later || !group.is_flat()) {
        return share_later(group, source, read, afterwards, meanwhile);
    }
    group.await_requests();
    Offerer offerer(group, source.bytes, 1, source.bytes.size(), 1, source.declines);
    do {
        offerer.prepare_block();
        group.exchange_now(source.signature, {}, meanwhile);
    } while (offerer.finish_round(read));
    if (offerer.needs_last_sync()) {
        group.exchange_now(source.signature);
    }
    return afterwards(offerer.is_declined());
}

} // namespace isoshmem
