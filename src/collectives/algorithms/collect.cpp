#include "collectives/algorithms/device.hpp"
#include "collectives/collectives.hpp"
#include "collectives/node/share.hpp"

#include <numeric>

namespace isoshmem {
namespace {

/// One step of an allgather between nodes, which carries `step` bytes of each share from `done` on.
///
/// Each lane has some of each node's members. Its owner packs their parts, the lane's owners allgather them,
/// and then every local peer unpacks every lane.
class AllgatherStep {
public:
    AllgatherStep(Group& group, const BlockOffsets& offsets, int lanes, std::size_t done, std::size_t step)
        : group_(group), offsets_(offsets), lanes_(lanes), done_(done), step_(step) {}

    /// In dest.
    ByteRange part_of(int rank) const {
        const std::size_t start = std::min(offsets_(rank) + done_, offsets_(rank + 1));
        return {start, std::min(step_, offsets_(rank + 1) - start)};
    }

    /// Calls `visit(node group, index in it, part)` in the order in which a lane is packed.
    void for_each_part(int lane, const auto& visit) const {
        for (int node_group = 0; node_group < group_.n_node_groups(); ++node_group) {
            for (int index = lane; index < group_.size_of(node_group); index += lanes_) {
                visit(node_group, index, part_of(group_.rank_in(node_group, index)));
            }
        }
    }

    Task run(std::byte* dest, const std::byte* part, StagingBuffers& staging) const {
        // The packed lanes of this PE follow each other, and each has a block for each node group.
        std::vector<std::byte*> places(static_cast<std::size_t>(group_.local_size()));
        std::vector<std::vector<std::size_t>> blocks;
        std::size_t end = 0;
        for (int lane = group_.local_rank(); lane < lanes_; lane += group_.local_size()) {
            std::vector<std::size_t>& starts =
                blocks.emplace_back(static_cast<std::size_t>(group_.n_node_groups()) + 1);
            starts[0] = end;
            for_each_part(lane, [&](int node_group, int index, ByteRange range) {
                if (node_group == group_.my_node_group()) {
                    places[static_cast<std::size_t>(index)] = staging.data(0) + end;
                }
                starts[static_cast<std::size_t>(node_group) + 1] += range.size;
                end += range.size;
            });
            std::partial_sum(starts.begin(), starts.end(), starts.begin());
        }
        Task within_node =
            share(group_, Start::later, {group_.signature(), {part, part_of(group_.rank()).size}},
                  [&](const Offerer& offers) {
                      for (int peer = 0; std::byte* const place : places) {
                          if (place != nullptr) {
                              offers.copy_part(peer, place);
                          }
                          ++peer;
                      }
                  });
        co_await within_node;
        for (int lane = group_.local_rank(); const std::vector<std::size_t>& starts : blocks) {
            Task among_nodes = run_schedule(
                group_, lane, allgather_schedule(group_.my_node_group(), group_.n_node_groups()),
                {staging.data(0), [&starts](int block) { return starts[static_cast<std::size_t>(block)]; }});
            co_await among_nodes;
            lane += group_.local_size();
        }
        const std::size_t offset = blocks.empty() ? 0 : staging.place(0).offset;
        co_await group_.exchange(std::as_bytes(std::span(&offset, 1)));
        unpack(dest);
        co_await group_.sync_local_peers();
    }

private:
    void unpack(std::byte* dest) const {
        for (int peer = 0; peer < std::min(lanes_, group_.local_size()); ++peer) {
            Location at{Segment::control, 0};
            std::memcpy(&at.offset, group_.posted_by(peer), sizeof at.offset);
            const std::byte* packed = group_.context().segments().mapped(at, group_.local_pe(peer));
            for (int lane = peer; lane < lanes_; lane += group_.local_size()) {
                for_each_part(lane, [&](int, int, ByteRange range) {
                    copy_short(dest + range.offset, std::exchange(packed, packed + range.size), range.size);
                });
            }
        }
    }

    Group& group_;
    const BlockOffsets& offsets_;
    int lanes_;
    std::size_t done_;
    std::size_t step_;
};

/// `offsets` gives the start of each rank's share in dest.
Task allgather_in_lanes(Group& group, Signature signature, std::byte* dest, const std::byte* source,
                        BlockOffsets offsets, std::size_t longest) {
    group.begin(signature);
    if (group.largest_node_group() == 1) {
        copy_bytes(dest + offsets(group.rank()), source, offsets(group.rank() + 1) - offsets(group.rank()));
        Task in_place =
            run_schedule(group, 0, allgather_schedule(group.rank(), group.size()), {dest, offsets});
        co_await in_place;
        co_return;
    }
    const auto divided = [](int count, int by) { return static_cast<std::size_t>((count + by - 1) / by); };
    const int lanes = lanes_for(group, offsets(group.size()));
    const std::size_t most_parts = divided(lanes, group.smallest_node_group()) *
                                   divided(group.largest_node_group(), lanes) *
                                   static_cast<std::size_t>(group.n_node_groups());
    const std::size_t step = std::clamp(4 * piece_size / most_parts, std::size_t{1}, longest);
    StagingBuffers staging(group.resources().staging, most_parts * step, 1);
    const std::size_t own_size = offsets(group.rank() + 1) - offsets(group.rank());
    for (std::size_t done = 0; done < longest; done += step) {
        const AllgatherStep next(group, offsets, lanes, done, step);
        co_await next.run(dest, source + std::min(done, own_size), staging);
    }
}

/// Joins the sources of a group on one node.
void join_parts(const Group& group, const Offerer& offers, std::byte* dest) {
    for (int peer = 0; peer < group.local_size(); ++peer) {
        offers.copy_part(peer, dest);
        dest += offers.offer_of(peer).longest;
    }
}

/// What each member tells all others before a collect of unequal shares.
struct Share {
    std::size_t size;
    std::uint64_t is_on_device; ///< its source or its dest
};

Task collect_sizes_first(Group& group, std::byte* dest, const std::byte* source, Share mine) {
    std::vector<Share> shares(static_cast<std::size_t>(group.size()));
    co_await allgather(group, Signature::Kind::collect, std::as_writable_bytes(std::span(shares)).data(),
                       reinterpret_cast<const std::byte*>(&mine), sizeof mine);
    std::vector<std::size_t> starts{0};
    for (const Share& theirs : shares) {
        starts.push_back(starts.back() + theirs.size);
    }
    check_buffer(group.context().segments(), "dest", dest, starts.back(), Access::write);
    const BlockOffsets offsets = [&starts](int rank) { return starts[static_cast<std::size_t>(rank)]; };
    if (starts.back() != 0) {
        Task rest = std::ranges::max(shares, {}, &Share::is_on_device).is_on_device != 0
                        ? collect_on_device(group, dest, source, offsets)
                        : allgather_in_lanes(group, group.signature(), dest, source, offsets,
                                             std::ranges::max(shares, {}, &Share::size).size);
        co_await rest;
    }
}

} // namespace

[[gnu::flatten]] Task allgather(Group& group, Signature::Kind kind, std::byte* dest, const std::byte* source,
                                std::size_t size, Start start) {
    const Signature signature = Signature::of(kind, size);
    if (group.algorithm_for<Collective::collect>() != CollectiveAlgorithm::direct) {
        return allgather_in_lanes(
            group, signature, dest, source,
            [size](int rank) { return static_cast<std::size_t>(rank) * size; }, size);
    }
    return share(group, start, {signature, {source, size}},
                 [=, &group](const Offerer& offers) { join_parts(group, offers, dest); });
}

[[gnu::flatten]] Task collect(Group& group, std::byte* dest, const std::byte* source, std::size_t size,
                              Start start) {
    const Segments& segments = group.context().segments();
    const bool on_device =
        covers(segments.device_heap(), dest) || covers(segments.device_heap(), source, size);
    const auto sizes_first = [=, &group](bool is_needed) {
        return is_needed ? collect_sizes_first(group, dest, source, {size, on_device ? 1U : 0U}) : Task();
    };
    if (group.algorithm_for<Collective::collect>() != CollectiveAlgorithm::direct) {
        return sizes_first(true);
    }
    const auto read = [&group, &segments, dest](const Offerer& offers) {
        std::size_t total = 0;
        for (int peer = 0; peer < group.local_size(); ++peer) {
            total += offers.offer_of(peer).longest;
        }
        check_buffer(segments, "dest", dest, total, Access::write);
        join_parts(group, offers, dest);
    };
    return share(group, start, {{Signature::Kind::collect}, {source, size}, on_device}, read, sizes_first);
}

} // namespace isoshmem
