#include "collectives/algorithms/relay.hpp"
#include "collectives/collectives.hpp"
#include "collectives/node/share.hpp"

#include <numeric>

namespace isoshmem {
namespace {

/// A buffer with a block for each member. Without `counts`, the blocks are equal and follow each other.
struct BlockBuffer {
    Strided<std::byte*> elements;
    Blocks block;
    const std::size_t* counts = nullptr;
    const std::size_t* offsets = nullptr;

    bool is_dense() const { return elements.stride == static_cast<std::ptrdiff_t>(block.size); }
    std::size_t bytes_for(int rank) const {
        return block.size * (counts != nullptr ? counts[rank] : block.count);
    }
    std::size_t offset_for(int rank) const {
        return offsets != nullptr ? offsets[rank] : block.count * static_cast<std::size_t>(rank);
    }

    /// The block's elements from a packed byte on.
    Strided<std::byte*> at(int rank, std::size_t byte = 0) const {
        return elements.skip(offset_for(rank) + (byte != 0 ? byte / block.size : 0));
    }

    Strided<std::byte*> packed_at(const std::byte* start) const {
        return {const_cast<std::byte*>(start), static_cast<std::ptrdiff_t>(block.size)};
    }

    void copy(Strided<std::byte*> to, Strided<std::byte*> from, std::size_t bytes) const {
        if (const auto size = static_cast<std::ptrdiff_t>(block.size);
            to.stride == size && from.stride == size) {
            copy_bytes(to.start, from.start, bytes);
        } else if (bytes != 0) {
            copy_blocks(to.start, to.stride, from.start, from.stride, {block.size, bytes / block.size});
        }
    }
};

/// What a member tells another about the block that it has for it.
struct BlockNotice {
    std::size_t count;
    std::size_t offset;
};

struct Exchange {
    BlockBuffer dest;
    BlockBuffer source;
    const BlockNotice* notices = nullptr; ///< from each member, if the blocks are uneven
};

// Each member fetches its blocks, starting from a different neighbour so that none is swamped.
Task exchange_in_node(Group& group, const Exchange& exchange) {
    const BlockBuffer& dest = exchange.dest;
    const BlockBuffer& source = exchange.source;
    const int me = group.local_rank();
    const int peers = group.local_size();
    std::size_t longest = 0;
    for (int peer = 0; peer < peers; ++peer) {
        longest = std::max(longest, peer != me ? source.bytes_for(group.rank_of_peer(peer)) : 0);
    }
    const auto fetch_blocks = [&](const Offerer& offers) {
        for (int peer = me + 1 < peers ? me + 1 : 0; peer != me; peer = peer + 1 < peers ? peer + 1 : 0) {
            const int rank = group.rank_of_peer(peer);
            const Offer offer = Offer::of(group, peer);
            const ByteRange part = offer.part(offers.round(), dest.bytes_for(rank));
            auto* const data = const_cast<std::byte*>(offer.data(group, peer));
            const std::size_t first =
                exchange.notices != nullptr ? exchange.notices[rank].offset : source.offset_for(group.rank());
            dest.copy(dest.at(rank, part.offset),
                      offer.kind == Offer::Kind::in_place
                          ? Strided<std::byte*>{data, source.elements.stride}.skip(first)
                          : dest.packed_at(data + static_cast<std::size_t>(me) * offer.step),
                      part.size);
        }
    };
    // Its bounds have been checked, so all of the source is in the segment of its start.
    Offerer offerer(group, {source.elements.start, 1}, static_cast<std::size_t>(peers), longest,
                    source.block.size);
    do {
        const std::size_t round = offerer.round();
        std::byte* const packed = offerer.prepare();
        for (int peer = 0; packed != nullptr && peer < peers; ++peer) {
            const int rank = group.rank_of_peer(peer);
            const ByteRange part = offerer.offer().part(round, peer != me ? source.bytes_for(rank) : 0);
            source.copy(source.packed_at(packed + static_cast<std::size_t>(peer) * offerer.offer().step),
                        source.at(rank, part.offset), part.size);
        }
        auto all_have_posted = group.exchange();
        if (round == 0) {
            source.copy(dest.at(group.rank()), source.at(group.rank()), source.bytes_for(group.rank()));
        }
        co_await all_have_posted;
    } while (offerer.finish_round(fetch_blocks));
    if (offerer.needs_last_sync()) {
        co_await group.sync_local_peers();
    }
}

// In step s each member sends to the one s ahead. A window of steps is under way at a time.
Task exchange_between_nodes(Group& group, const Exchange& exchange) {
    constexpr int window = 16;
    const BlockBuffer& dest = exchange.dest;
    const BlockBuffer& source = exchange.source;
    for (int first = 1; first < group.size(); first += window) {
        Messages<std::size_t{2} * window> messages(group);
        std::vector<std::pair<int, std::vector<std::byte>>>
            packed; // with the rank that it comes from, or nobody
        for (int step = first; step < std::min(first + window, group.size()); ++step) {
            const int from = (group.rank() - step + group.size()) % group.size();
            if (const std::size_t size = dest.bytes_for(from); size != 0 && !group.is_local(from)) {
                messages.receive(from, dest.is_dense() ? std::span(dest.at(from).start, size)
                                                       : packed.emplace_back(from, size).second);
            }
            const int to = (group.rank() + step) % group.size();
            if (const std::size_t size = source.bytes_for(to); size != 0 && !group.is_local(to)) {
                const std::byte* data = source.at(to).start;
                if (!source.is_dense()) {
                    data = packed.emplace_back(nobody, size).second.data();
                    source.copy(source.packed_at(data), source.at(to), size);
                }
                messages.send(to, {data, size});
            }
        }
        co_await messages.all_done();
        for (const auto& [from, bytes] : packed) {
            if (from != nobody) {
                dest.copy(dest.at(from), dest.packed_at(bytes.data()), bytes.size());
            }
        }
    }
}

Task exchange_everywhere(Group& group, const Exchange& exchange) {
    Task network = exchange_between_nodes(group, exchange);
    network.advance();
    co_await exchange_in_node(group, exchange);
    co_await network;
}

Task exchange_blocks(Group& group, const Exchange& exchange) {
    return group.n_node_groups() == 1 ? exchange_in_node(group, exchange)
                                      : exchange_everywhere(group, exchange);
}

Task alltoall_in_steps(Group& group, CollectiveAlgorithm algorithm, Exchange exchange) {
    const BlockBuffer& dest = exchange.dest;
    const BlockBuffer& source = exchange.source;
    group.begin(Signature::of(Signature::Kind::alltoall, source.block.bytes()));
    if (algorithm == CollectiveAlgorithm::pairwise) {
        co_await exchange_blocks(group, exchange);
        co_return;
    }
    std::vector<std::byte> blocks(source.block.bytes() * static_cast<std::size_t>(group.size()));
    source.copy(source.packed_at(blocks.data()), source.elements, blocks.size());
    Relay relay(group, blocks);
    co_await relay.run();
    dest.copy(dest.elements, dest.packed_at(blocks.data()), blocks.size());
}

} // namespace

[[gnu::flatten]] Task alltoall(Group& group, Strided<std::byte*> dest, Strided<std::byte*> source,
                               Blocks elements, Start start) {
    const std::size_t size = elements.bytes();
    const auto algorithm =
        dest.stride == source.stride && dest.stride == static_cast<std::ptrdiff_t>(elements.size)
            ? group.algorithm_for<Collective::alltoall>(size)
            : group.algorithm_for<Collective::alltoalls>(size);
    if (algorithm != CollectiveAlgorithm::direct) {
        return alltoall_in_steps(group, algorithm, {{dest, elements}, {source, elements}});
    }
    const auto block = [size](int rank) { return static_cast<std::size_t>(rank) * size; };
    const int me = group.rank();
    const int members = group.size();
    const auto read = [=](const Offerer& offers) {
        for (int step = 1; step < members; ++step) {
            const int peer = me + step - (me + step < members ? 0 : members);
            copy_bytes(dest.start + block(peer), offers.data_of(peer) + block(me), size);
        }
    };
    return share(group, start,
                 {Signature::of(Signature::Kind::alltoall, size), {source.start, block(members)}}, read,
                 NoStep(), [=] { copy_bytes(dest.start + block(me), source.start + block(me), size); });
}

Task alltoallv(Group& group, UnevenBuffer<std::size_t> dest, std::size_t capacity,
               UnevenBuffer<const std::size_t> source, std::size_t element_size) {
    const auto members = static_cast<std::size_t>(group.size());
    std::vector<BlockNotice> notices(2 * members); // those that come, and those that go
    for (std::size_t rank = 0; rank < members; ++rank) {
        notices[members + rank] = {source.counts[rank], source.offsets[rank]};
    }
    const auto notices_from = [&](std::size_t index) {
        return Strided<std::byte*>{reinterpret_cast<std::byte*>(&notices[index]), sizeof(BlockNotice)};
    };
    co_await alltoall(group, notices_from(0), notices_from(members), {sizeof(BlockNotice), 1}, Start::later);

    std::size_t total = 0;
    for (std::size_t rank = 0; rank < members; ++rank) {
        total += notices[rank].count;
    }
    if (total > capacity) {
        fail("the members send this PE {} elements, but dest_capacity is {}. Make dest longer.", total,
             capacity);
    }
    // The program may pass the same arrays and the same buffer for both sides, so the source's are copied.
    auto* const counts =
        reinterpret_cast<std::size_t*>(group.scratch.at_least(2 * members * sizeof(std::size_t)));
    std::size_t* const offsets = counts + members;
    std::size_t end = 0;
    for (std::size_t rank = 0, offset = 0; rank < members; offset += notices[rank++].count) {
        counts[rank] = notices[members + rank].count;
        offsets[rank] = notices[members + rank].offset;
        end = std::max(end, counts[rank] != 0 ? (offsets[rank] + counts[rank]) * element_size : 0);
        dest.counts[rank] = notices[rank].count;
        dest.offsets[rank] = offset;
    }
    const bool overlaps =
        std::max(dest.start, source.start) < std::min(dest.start + total * element_size, source.start + end);
    std::vector<std::byte> copy(source.start, source.start + (overlaps ? end : 0));
    group.begin(Signature::of(Signature::Kind::alltoall, 0));
    const auto stride = static_cast<std::ptrdiff_t>(element_size);
    const Exchange exchange{
        {{dest.start, stride}, {element_size, 0}, dest.counts, dest.offsets},
        {{overlaps ? copy.data() : source.start, stride}, {element_size, 0}, counts, offsets},
        notices.data()};
    co_await exchange_blocks(group, exchange);
}

Task reduce_scatter(Group& group, std::byte* dest, const std::byte* source, const std::size_t* counts,
                    Reduction reduction) {
    const auto members = static_cast<std::size_t>(group.size());
    const std::size_t element = reduction.element_size;
    std::vector<std::size_t> offsets(members + 1);
    std::partial_sum(counts, counts + members, offsets.begin() + 1);
    const auto me = static_cast<std::size_t>(group.rank());
    const std::size_t own_size = counts[me] * element;
    Scratch scratch;
    if (group.algorithm_for<Collective::reduce_scatter>(offsets.back() * element) ==
        CollectiveAlgorithm::allreduce) {
        std::byte* const all = scratch.at_least(offsets.back() * element);
        co_await reduce(group, all, source, offsets.back(), reduction, Start::later);
        copy_bytes(dest, all + offsets[me] * element, own_size);
        co_return;
    }
    // Members whose counts differ would read past each other's blocks.
    group.begin(Signature::of(
        Signature::Kind::reduce_scatter,
        std::accumulate(counts, counts + members, std::uint64_t{element},
                        [](std::uint64_t hash, std::size_t count) { return mix_hash(hash, count); })));
    std::byte* const terms = scratch.at_least(members * own_size);
    const auto stride = static_cast<std::ptrdiff_t>(element);
    const Exchange exchange{{{terms, stride}, {element, counts[me]}},
                            {{const_cast<std::byte*>(source), stride}, {element, 0}, counts, offsets.data()}};
    co_await exchange_blocks(group, exchange);
    reduction.fold(
        dest, terms, group.size(),
        [&](int rank) { return terms + static_cast<std::size_t>(rank) * own_size; }, counts[me]);
}

} // namespace isoshmem
