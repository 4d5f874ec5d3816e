#include "collectives/collectives.hpp"
#include "collectives/leaders.hpp"
#include "collectives/transfers.hpp"

namespace isoshmem {
namespace {

// Recursive doubling sends everything log(node groups) times, so from here on scattering first is quicker.
constexpr std::size_t shortest_scattered_reduction = 64 * kib;

// Partial results of this size stay in the first-level cache.
constexpr std::size_t chunk_size = 8 * kib;

void reduce_among_leaders(Group& group, std::byte* data, std::size_t count, const Reduction& reduction) {
    const bool scatters = count * reduction.element_size >= shortest_scattered_reduction;
    const auto schedule = scatters ? long_reduce_schedule : short_reduce_schedule;
    run_schedule(group, schedule(group.my_node_group(), group.n_node_groups()), data,
                 even_blocks(group, count, reduction.element_size), &reduction);
}

// Each local peer reduces its own slice of the node group's sources, and writes it to the first `receivers`
// local peers. Nobody else touches that slice, so dest may be source.
void reduce_slice(const Group& group, Transfers& transfers, Location dest, Location source, std::size_t size,
                  const Reduction& reduction, int receivers) {
    const std::size_t lines = round_up(size, cache_line) / cache_line;
    const std::size_t begin = part_start(lines, group.local_size(), group.local_rank()) * cache_line;
    const std::size_t end =
        std::min(size, part_start(lines, group.local_size(), group.local_rank() + 1) * cache_line);
    const int leader = group.first_rank_of(group.my_node_group());

    alignas(cache_line) std::array<std::byte, chunk_size> partial;
    for (std::size_t offset = begin; offset < end; offset += chunk_size) {
        const std::size_t bytes = std::min(chunk_size, end - offset);
        const auto operands = transfers.view(source + offset, bytes, leader, group.local_size());
        const std::byte* result = operands.front();
        for (const std::byte* const operand : operands.subspan(1)) {
            reduction.combine(partial.data(), result, operand, bytes / reduction.element_size);
            result = partial.data();
        }
        for (int peer = 0; peer < receivers; ++peer) {
            transfers.put(dest + offset, result, bytes, leader + peer);
        }
    }
    transfers.finish();
}

} // namespace

void reduce_short(Group& group, Signature signature, void* dest, const void* source, std::size_t count,
                  const Reduction& reduction) {
    group.begin(signature);
    const std::span payload(static_cast<const std::byte*>(source), count * reduction.element_size);
    const auto combine_posts = [&](void* result) {
        for (int peer = 1; peer < group.local_size(); ++peer) {
            reduction.combine(result, peer == 1 ? group.posted_by(0) : result, group.posted_by(peer), count);
        }
    };
    if (group.is_flat() && group.size() > 1) {
        group.exchange(payload);
        return combine_posts(dest);
    }
    const std::byte* const result = group.through_leader(payload, [&](std::byte* data) {
        combine_posts(data);
        reduce_among_leaders(group, data, count, reduction);
    });
    copy_bytes(dest, result, payload.size());
}

void reduce(Group& group, Location dest, Location source, std::size_t count, const Reduction& reduction) {
    const std::size_t size = count * reduction.element_size;
    const Signature signature = Signature::of(Signature::Kind::reduce, size);
    Transfers transfers(group);
    if (size <= Post::capacity) {
        return reduce_short(group, signature, transfers.local(dest), transfers.local(source), count,
                            reduction);
    }
    group.begin(signature);
    if (group.local_size() == 1 && group.n_node_groups() > 1 && size >= shortest_scattered_reduction) {
        // Alone on its node, a PE has no need to copy its source to dest first.
        return run_schedule(group, long_reduce_schedule(group.my_node_group(), group.n_node_groups()),
                            transfers.local(dest), even_blocks(group, count, reduction.element_size),
                            &reduction, transfers.local(source));
    }
    group.sync_node_group();
    reduce_slice(group, transfers, dest, source, size, reduction,
                 group.n_node_groups() == 1 ? group.local_size() : 1);
    if (group.n_node_groups() > 1) {
        group.through_leader(
            {}, [&](std::byte*) { reduce_among_leaders(group, transfers.local(dest), count, reduction); });
        if (group.local_rank() != 0) {
            transfers.get(transfers.local(dest), dest, size, group.first_rank_of(group.my_node_group()));
            transfers.finish();
        }
    }
    group.sync_node_group();
}

} // namespace isoshmem
