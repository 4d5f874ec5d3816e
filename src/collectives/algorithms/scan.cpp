#include "collectives/algorithms/pipeline.hpp"
#include "collectives/collectives.hpp"

namespace isoshmem {
namespace {

/// Where an operand is, and where its result goes unless that is null. They may be the same.
struct Term {
    const std::byte* operand;
    std::byte* result = nullptr;
};

/// Scans `term(0)` to `term(terms - 1)`, a chunk at a time so that the running result stays in the cache.
void scan_terms(int terms, const auto& term, std::size_t size, const Reduction& reduction, Scan kind) {
    constexpr std::size_t chunk_size = 4 * kib;
    alignas(cache_line) std::array<std::byte, 2 * chunk_size> prefixes;
    for (std::size_t done = 0; done < size; done += chunk_size) {
        const std::size_t bytes = std::min(chunk_size, size - done);
        std::byte* with = prefixes.data();
        std::byte* without = with + chunk_size;
        for (int index = 0; index < terms; ++index) {
            const auto [operand, result] = term(index);
            std::swap(with, without);
            if (index == 0) {
                std::memcpy(with, operand + done, bytes);
            } else {
                reduction.combine(with, without, operand + done, bytes / reduction.element_size);
            }
            if (result != nullptr && index == 0 && kind == Scan::exclusive) {
                std::memset(result + done, 0, bytes);
            } else if (result != nullptr) {
                std::memcpy(result + done, kind == Scan::inclusive ? with : without, bytes);
            }
        }
    }
}

/// Each lane scans the nodes' totals of its slice, and then writes that slice for all its local peers.
class ScanByNodes final : public Pipeline {
public:
    ScanByNodes(Group& members, std::byte* dest, const std::byte* source, std::size_t size,
                Reduction reduction, Scan kind)
        : Pipeline(members, dest, source, size, Spread::unstage), reduction_(reduction), kind_(kind) {}

private:
    void within_node(const Piece& piece) override {
        if (group.n_node_groups() == 1) {
            write_results(piece, piece.slice(group.local_rank()), nullptr);
        }
    }

    Task between_nodes(const Piece& piece, int lane) override {
        const ByteRange slice = piece.slice(lane);
        std::byte* const total = total_.at_least(slice.size);
        const std::size_t element = reduction_.element_size;
        reduction_.fold(
            total, total, group.local_size(), [&](int peer) { return piece.source_of(peer) + slice.offset; },
            slice.size / element);
        Task among_nodes =
            run_schedule(group, lane, exclusive_scan_schedule(group.my_node_group(), group.n_node_groups()),
                         {total, even_blocks(group, slice.size / element, element), reduction_});
        co_await among_nodes;
        write_results(piece, slice, group.my_node_group() != 0 ? total : nullptr);
    }

    void write_results(const Piece& piece, ByteRange slice, const std::byte* of_earlier_nodes) const {
        const int earlier = of_earlier_nodes != nullptr ? 1 : 0;
        const auto term = [&](int index) {
            const int peer = index - earlier;
            return peer < 0 ? Term{of_earlier_nodes}
                            : Term{piece.source_of(peer) + slice.offset, piece.dest_of(peer) + slice.offset};
        };
        scan_terms(earlier + group.local_size(), term, slice.size, reduction_, kind_);
    }

    Reduction reduction_;
    Scan kind_;
    Scratch total_;
};

/// One round, in which each member scans the posts up to its own.
Task scan_short(Group& group, std::byte* dest, const std::byte* source, std::size_t size, Reduction reduction,
                Scan kind) {
    co_await group.exchange({source, size});
    const auto term = [&](int peer) {
        return peer == group.rank() ? Term{source, dest} : Term{group.posted_by(peer)};
    };
    scan_terms(group.rank() + 1, term, size, reduction, kind);
}

// Where the nodes' ranks interleave, a node's total is of no use. Each member gathers all operands instead.
Task scan_by_gathering(Group& group, std::byte* dest, const std::byte* source, std::size_t size,
                       Reduction reduction, Scan kind) {
    const auto members = static_cast<std::size_t>(group.size());
    const std::size_t step = std::min(size, round_up(4 * mib / members + 1, reduction.element_size));
    std::vector<std::byte> operands(step * members);
    for (std::size_t done = 0; done < size; done += step) {
        const std::size_t bytes = std::min(step, size - done);
        co_await allgather(group, Signature::Kind::scan, operands.data(), source + done, bytes);
        const auto term = [&](int rank) {
            return Term{&operands[static_cast<std::size_t>(rank) * bytes],
                        rank == group.rank() ? dest + done : nullptr};
        };
        scan_terms(group.rank() + 1, term, bytes, reduction, kind);
    }
}

} // namespace

Task scan(Group& group, std::byte* dest, const std::byte* source, std::size_t count, Reduction reduction,
          Scan kind) {
    const std::size_t size = count * reduction.element_size;
    const CollectiveAlgorithm algorithm = group.algorithm_for<Collective::scan>(size);
    if (algorithm == CollectiveAlgorithm::allgather) {
        co_await scan_by_gathering(group, dest, source, size, reduction, kind);
        co_return;
    }
    group.begin(Signature::of(Signature::Kind::scan, size));
    if (algorithm == CollectiveAlgorithm::flat) {
        co_await scan_short(group, dest, source, size, reduction, kind);
        co_return;
    }
    ScanByNodes pipeline(group, dest, source, size, reduction, kind);
    co_await pipeline.run();
    if (group.is_leader() && group.n_node_groups() > 1) {
        co_await limit_lead(group);
    }
}

} // namespace isoshmem
