#include "collectives/algorithms/direct.hpp"

#include "collectives/node/offer.hpp"

namespace isoshmem {
namespace {

/// Calls `meanwhile` after this PE has posted, and then `read` with a function that gives each member's
/// source.
[[gnu::always_inline]] inline bool share(Group& group, Signature signature, std::span<const std::byte> source,
                                         bool declines, const auto& meanwhile, const auto& read) {
    Offer mine{Offer::Kind::enclosed, {}, 0, 0, source.size()};
    if (declines || source.size() > Offer::capacity) {
        const std::optional<Location> place =
            group.resources().staging.shared_place(source.data(), source.size());
        mine.kind = place && !declines ? Offer::Kind::in_place : Offer::Kind::declined;
        mine.segment = place.value_or(Location{}).segment;
        mine.offset = place.value_or(Location{}).offset;
    }
    group.await_requests();
    copy_short(group.next_payload() + sizeof mine, source.data(),
               mine.kind == Offer::Kind::enclosed ? source.size() : 0);
    std::memcpy(group.next_payload(), &mine, sizeof mine);
    group.exchange_now(signature, {}, meanwhile);

    Offer::Kind worst = mine.kind;
    for (int peer = 0; peer < group.size(); ++peer) {
        worst = peer != group.rank() ? std::max(worst, Offer::of(group, peer).kind) : worst;
    }
    if (worst == Offer::Kind::declined) {
        return false;
    }
    read([&](int peer) {
        if (peer == group.rank()) {
            return source;
        }
        const Offer theirs = Offer::of(group, peer);
        return std::span(theirs.data(group, peer), theirs.longest);
    });
    if (worst == Offer::Kind::in_place) {
        group.exchange_now(signature);
    }
    return true;
}

} // namespace

bool broadcast_directly(Group& group, std::byte* dest, const std::byte* source, std::size_t size, int root) {
    return share(
        group, Signature::of(Signature::Kind::broadcast, size), {source, group.rank() == root ? size : 0},
        false, [] {},
        [&](const auto& source_of) {
            copy_bytes(dest, source_of(root).data(),
                       dest != nullptr && (group.rank() != root || dest != source) ? size : 0);
        });
}

bool collect_directly(Group& group, std::byte* dest, const std::byte* source, std::size_t size,
                      bool are_equal) {
    const Segments& segments = group.context().segments();
    const bool declines = size > longest_direct_block || covers(segments.device_heap(), dest) ||
                          covers(segments.device_heap(), source, size);
    const auto read = [&](const auto& source_of) {
        if (!are_equal) {
            std::size_t total = 0;
            for (int peer = 0; peer < group.size(); ++peer) {
                total += source_of(peer).size();
            }
            check_buffer(segments, "dest", dest, total, Access::write);
        }
        std::byte* next = dest;
        for (int peer = 0; peer < group.size(); ++peer) {
            const std::span<const std::byte> theirs = source_of(peer);
            copy_bytes(std::exchange(next, next + theirs.size()), theirs.data(), theirs.size());
        }
    };
    return share(
        group, Signature::of(Signature::Kind::collect, are_equal ? size : 0), {source, size}, declines, [] {},
        read);
}

bool alltoall_directly(Group& group, std::byte* dest, const std::byte* source, std::size_t block_size) {
    const auto block = [&](int rank) { return static_cast<std::size_t>(rank) * block_size; };
    const int me = group.rank();
    const auto read = [&](const auto& source_of) {
        for (int step = 1; step < group.size(); ++step) {
            const int peer = me + step - (me + step < group.size() ? 0 : group.size());
            copy_bytes(dest + block(peer), source_of(peer).data() + block(me), block_size);
        }
    };
    return share(
        group, Signature::of(Signature::Kind::alltoall, block_size), {source, block(group.size())}, false,
        [&] { copy_bytes(dest + block(me), source + block(me), block_size); }, read);
}

bool reduce_directly(Group& group, std::byte* dest, const std::byte* source, std::size_t count,
                     const Reduction& reduction) {
    const std::size_t size = count * reduction.element_size;
    alignas(cache_line) std::array<std::byte, longest_direct_block / 2> spare;
    std::byte* const result =
        dest != source ? dest : spare.data(); // the others may still be reading the source
    const bool is_done = share(
        group, Signature::of(Signature::Kind::reduce, size), {source, size}, false, [] {},
        [&](const auto& source_of) {
            for (int peer = 1; peer < group.size(); ++peer) {
                reduction.combine(result, peer == 1 ? source_of(0).data() : result, source_of(peer).data(),
                                  count);
            }
        });
    if (is_done && result != dest) {
        std::memcpy(dest, result, size);
    }
    return is_done;
}

} // namespace isoshmem
