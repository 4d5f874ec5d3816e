#include "collectives/algorithms/pipeline.hpp"
#include "collectives/collectives.hpp"

namespace isoshmem {
namespace {

// Recursive doubling sends everything log(node groups) times, so from here on scattering first is quicker.
constexpr std::size_t shortest_scattered_reduction = 64 * kib;

// Partial results of this size stay in the first-level cache.
constexpr std::size_t chunk_size = 8 * kib;

Task reduce_in_lane(Group& group, int lane, std::byte* data, std::size_t size, const Reduction& reduction,
                    const std::byte* origin) {
    const auto schedule = size >= shortest_scattered_reduction ? long_reduce_schedule : short_reduce_schedule;
    return run_schedule(
        group, lane, schedule(group.my_node_group(), group.n_node_groups()),
        {data, even_blocks(group, size / reduction.element_size, reduction.element_size), reduction, origin});
}

/// Each lane reduces its slice of the node's sources, and then of the nodes' results. Nobody else touches
/// that slice, so dest may be source.
class LongReduction final : public Pipeline {
public:
    LongReduction(Group& members, std::byte* dest, const std::byte* source, std::size_t size,
                  Reduction reduction)
        : Pipeline(members, dest, source, size,
                   members.n_node_groups() == 1 ? Spread::unstage : Spread::from_lanes),
          reduction_(reduction) {}

private:
    /// Alone on its node, a PE has no need to copy its source to dest first.
    bool sends_from_source(ByteRange slice) const {
        return group.local_size() == 1 && group.n_node_groups() > 1 &&
               slice.size >= shortest_scattered_reduction;
    }

    void within_node(const Piece& piece) override {
        for (int lane = group.local_rank(); lane < piece.lanes; lane += group.local_size()) {
            const ByteRange slice = piece.slice(lane);
            for (std::size_t done = 0; done < slice.size && !sends_from_source(slice); done += chunk_size) {
                if (done % (8 * chunk_size) == 0) {
                    tend_network();
                }
                reduce_chunk(piece, slice.offset + done, std::min(chunk_size, slice.size - done));
            }
        }
    }

    void reduce_chunk(const Piece& piece, std::size_t offset, std::size_t size) const {
        alignas(cache_line) std::array<std::byte, chunk_size> partial;
        std::byte* const own = piece.dest_of(group.local_rank()) + offset;
        const std::byte* result = piece.source_of(0) + offset;
        for (int peer = 1; peer < group.local_size(); ++peer) {
            std::byte* const next =
                peer + 1 < group.local_size() ? partial.data() : own; // own may be a source
            reduction_.combine(next, result, piece.source_of(peer) + offset, size / reduction_.element_size);
            result = next;
        }
        for (int peer = 0; peer < group.local_size(); ++peer) {
            std::byte* const dest = group.n_node_groups() == 1 ? piece.dest_of(peer) + offset : own;
            if (dest != result) {
                std::memcpy(dest, result, size);
            }
        }
    }

    Task between_nodes(const Piece& piece, int lane) override {
        const ByteRange slice = piece.slice(lane);
        return reduce_in_lane(group, lane, piece.dest_of(group.local_rank()) + slice.offset, slice.size,
                              reduction_,
                              sends_from_source(slice) ? piece.source_of(0) + slice.offset : nullptr);
    }

    Reduction reduction_;
};

Task reduce_long(Group& group, std::byte* dest, const std::byte* source, std::size_t size,
                 Reduction reduction) {
    group.begin(Signature::of(Signature::Kind::reduce, size));
    LongReduction pipeline(group, dest, source, size, reduction);
    co_await pipeline.run();
}

} // namespace

Task reduce_short(Group& group, Signature signature, void* dest, const void* source, std::size_t count,
                  Reduction reduction) {
    group.begin(signature);
    const std::span payload(static_cast<const std::byte*>(source), count * reduction.element_size);
    if (group.is_flat() && group.size() > 1) {
        co_await group.exchange(payload);
        combine_posts(group, dest, source, count, reduction);
        co_return;
    }
    co_await group.meet_leader(payload);
    if (group.is_leader()) {
        combine_posts(group, group.posted_by(0), group.posted_by(0), count, reduction);
        if (group.n_node_groups() > 1) {
            co_await reduce_in_lane(group, 0, group.posted_by(0), payload.size(), reduction, nullptr);
        }
        group.release();
    }
    copy_bytes(dest, group.posted_by(0), payload.size());
}

Task reduce(Group& group, std::byte* dest, const std::byte* source, std::size_t count, Reduction reduction) {
    const std::size_t size = count * reduction.element_size;
    return size <= Post::capacity ? reduce_short(group, Signature::of(Signature::Kind::reduce, size), dest,
                                                 source, count, reduction)
                                  : reduce_long(group, dest, source, size, reduction);
}

} // namespace isoshmem
