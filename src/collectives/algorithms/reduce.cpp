#include "collectives/algorithms/pipeline.hpp"
#include "collectives/collectives.hpp"
#include "collectives/node/share.hpp"

namespace isoshmem {
namespace {

// Partial results of this size stay in the first-level cache.
constexpr std::size_t chunk_size = 8 * kib;

Task reduce_in_lane(Group& group, int lane, bool scatters, std::byte* data, std::size_t count,
                    const Reduction& reduction, const std::byte* origin = nullptr) {
    const auto schedule = scatters ? long_reduce_schedule : short_reduce_schedule;
    return run_schedule(group, lane, schedule(group.my_node_group(), group.n_node_groups()),
                        {data, even_blocks(group, count, reduction.element_size), reduction, origin});
}

/// Each lane reduces its slice of the node's sources, and then of the nodes' results. Nobody else touches
/// that slice, so dest may be source.
class LongReduction final : public Pipeline {
public:
    LongReduction(Group& members, std::byte* dest, const std::byte* source, std::size_t size,
                  Reduction reduction, bool scatters)
        : Pipeline(members, dest, source, size,
                   members.n_node_groups() == 1 ? Spread::unstage : Spread::from_lanes),
          reduction_(reduction), scatters_(scatters) {}

private:
    /// Alone on its node, a PE has no need to copy its source to dest first.
    bool sends_from_source() const { return group.local_size() == 1 && scatters_; }

    void within_node(const Piece& piece) override {
        for (int lane = group.local_rank(); lane < piece.lanes; lane += group.local_size()) {
            const ByteRange slice = piece.slice(lane);
            for (std::size_t done = 0; done < slice.size && !sends_from_source(); done += chunk_size) {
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
        reduction_.fold(
            own, partial.data(), group.local_size(), [&](int peer) { return piece.source_of(peer) + offset; },
            size / reduction_.element_size);
        for (int peer = 0; group.n_node_groups() == 1 && peer < group.local_size(); ++peer) {
            if (peer != group.local_rank()) {
                std::memcpy(piece.dest_of(peer) + offset, own, size);
            }
        }
    }

    Task between_nodes(const Piece& piece, int lane) override {
        const ByteRange slice = piece.slice(lane);
        return reduce_in_lane(group, lane, scatters_, piece.dest_of(group.local_rank()) + slice.offset,
                              slice.size / reduction_.element_size, reduction_,
                              sends_from_source() ? piece.source_of(0) + slice.offset : nullptr);
    }

    Reduction reduction_;
    bool scatters_;
};

Task reduce_in_pieces(Group& group, std::byte* dest, const std::byte* source, std::size_t size,
                      Reduction reduction, bool scatters) {
    group.begin(Signature::of(Signature::Kind::reduce, size));
    LongReduction pipeline(group, dest, source, size, reduction, scatters);
    co_await pipeline.run();
}

} // namespace

Task reduce_posts(Group& group, CollectiveAlgorithm algorithm, Signature signature, void* dest,
                  const void* source, std::size_t count, Reduction reduction) {
    group.begin(signature);
    const std::span payload(static_cast<const std::byte*>(source), count * reduction.element_size);
    if (algorithm == CollectiveAlgorithm::flat) {
        co_await group.exchange(payload);
        if (count != 0) {
            combine_posts(group, dest, source, count, reduction);
        }
        co_return;
    }
    co_await group.meet_leader(payload);
    if (group.is_leader()) {
        if (count != 0) {
            combine_posts(group, group.posted_by(0), group.posted_by(0), count, reduction);
        }
        if (group.n_node_groups() > 1) {
            co_await reduce_in_lane(group, 0, false, group.posted_by(0), count, reduction);
        }
        group.release();
    }
    copy_bytes(dest, group.posted_by(0), payload.size());
}

[[gnu::flatten]] Task reduce_long(Group& group, CollectiveAlgorithm algorithm, std::byte* dest,
                                  const std::byte* source, std::size_t count, const Reduction& reduction,
                                  Start start) {
    const std::size_t size = count * reduction.element_size;
    if (algorithm != CollectiveAlgorithm::direct) {
        return reduce_in_pieces(group, dest, source, size, reduction,
                                algorithm == CollectiveAlgorithm::scatter);
    }
    // In place, the result waits elsewhere until the others have read the source.
    const auto result = [=, &group] { return dest != source ? dest : group.scratch.at_least(size); };
    return share(
        group, start, {Signature::of(Signature::Kind::reduce, size), {source, size}},
        [=, &group](const Offerer& offers) {
            reduction.fold(
                result(), result(), group.size(), [&](int peer) { return offers.data_of(peer); }, count);
        },
        [=](bool) {
            copy_short(dest, result(), dest == source ? size : 0);
            return Task();
        });
}

} // namespace isoshmem
