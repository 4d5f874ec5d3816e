#include "collectives/collectives.hpp"
#include "collectives/pipeline.hpp"

namespace isoshmem {
namespace {

/// The combination of the operands so far.
class Prefix {
public:
    Prefix(std::size_t size, const Reduction& reduction)
        : reduction_(reduction), without_(size), with_(size) {}

    /// Takes the next rank's operand, and writes that rank's result unless `dest` is null. They may be the
    /// same.
    void add(const std::byte* operand, std::byte* dest = nullptr, Scan kind = Scan::inclusive) {
        std::swap(with_, without_); // before the first, zeros, which is what an exclusive scan gives there
        if (std::exchange(is_empty_, false)) {
            std::copy_n(operand, with_.size(), with_.data());
        } else {
            reduction_.combine(with_.data(), without_.data(), operand,
                               with_.size() / reduction_.element_size);
        }
        if (dest != nullptr) {
            std::ranges::copy(kind == Scan::inclusive ? with_ : without_, dest);
        }
    }

    std::byte* data() { return with_.data(); }

private:
    Reduction reduction_;
    std::vector<std::byte> without_;
    std::vector<std::byte> with_;
    bool is_empty_ = true;
};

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
        Prefix total(slice.size, reduction_);
        for (int peer = 0; peer < group.local_size(); ++peer) {
            total.add(piece.source_of(peer) + slice.offset);
        }
        const std::size_t element = reduction_.element_size;
        Task among_nodes =
            run_schedule(group, lane, exclusive_scan_schedule(group.my_node_group(), group.n_node_groups()),
                         {total.data(), even_blocks(group, slice.size / element, element), reduction_});
        co_await among_nodes;
        write_results(piece, slice, group.my_node_group() != 0 ? total.data() : nullptr);
    }

    void write_results(const Piece& piece, ByteRange slice, const std::byte* of_earlier_nodes) const {
        Prefix prefix(slice.size, reduction_);
        if (of_earlier_nodes != nullptr) {
            prefix.add(of_earlier_nodes);
        }
        for (int peer = 0; peer < group.local_size(); ++peer) {
            prefix.add(piece.source_of(peer) + slice.offset, piece.dest_of(peer) + slice.offset, kind_);
        }
    }

    Reduction reduction_;
    Scan kind_;
};

// Where the nodes' ranks interleave, a node's total is of no use. Each member gathers all operands instead.
Task scan_by_gathering(Group& group, std::byte* dest, const std::byte* source, std::size_t size,
                       Reduction reduction, Scan kind) {
    const auto members = static_cast<std::size_t>(group.size());
    const std::size_t step = std::min(size, round_up(4 * mib / members + 1, reduction.element_size));
    std::vector<std::byte> operands(step * members);
    for (std::size_t done = 0; done < size; done += step) {
        const std::size_t bytes = std::min(step, size - done);
        co_await allgather(group, Signature::Kind::scan, operands.data(), source + done, bytes);
        Prefix prefix(bytes, reduction);
        for (int rank = 0; rank <= group.rank(); ++rank) {
            prefix.add(&operands[static_cast<std::size_t>(rank) * bytes],
                       rank == group.rank() ? dest + done : nullptr, kind);
        }
    }
}

} // namespace

Task scan(Group& group, std::byte* dest, const std::byte* source, std::size_t count, Reduction reduction,
          Scan kind) {
    const std::size_t size = count * reduction.element_size;
    if (!group.has_consecutive_ranks()) {
        co_await scan_by_gathering(group, dest, source, size, reduction, kind);
        co_return;
    }
    group.begin(Signature::of(Signature::Kind::scan, size));
    ScanByNodes pipeline(group, dest, source, size, reduction, kind);
    co_await pipeline.run();
    if (group.is_leader() && group.n_node_groups() > 1) {
        co_await limit_lead(group);
    }
}

} // namespace isoshmem
