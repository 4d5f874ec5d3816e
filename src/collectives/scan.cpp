#include "collectives/collectives.hpp"
#include "collectives/leaders.hpp"
#include "collectives/transfers.hpp"

namespace isoshmem {
namespace {

// Slicing moves each byte twice but takes a message to each member, so slices must be worth one.
constexpr std::size_t shortest_slice = 2 * kib;

// Bounds the copies that a member holds at a time.
constexpr std::size_t most_bytes_in_view = mib;

struct Scanner {
    Transfers& transfers;
    const Reduction& reduction;
    Scan kind;

    /// Writes the prefixes of `operands`, which belong to the ranks from `first_rank` on. `before` is the
    /// combination of all earlier ranks' operands, or null if there are none.
    void write_prefixes(Location dest, std::span<const std::byte* const> operands, std::size_t size,
                        int first_rank, const std::byte* before) const {
        std::vector<std::byte> without(size); // zeros, which is what the first rank of an exclusive scan gets
        std::vector<std::byte> with(size);
        bool is_first = before == nullptr;
        if (!is_first) {
            std::copy_n(before, size, without.data());
        }
        for (int rank = first_rank; const std::byte* const operand : operands) {
            // The operand is used before dest is written, so the two may be the same.
            if (std::exchange(is_first, false)) {
                std::copy_n(operand, size, with.data());
            } else {
                reduction.combine(with.data(), without.data(), operand, size / reduction.element_size);
            }
            transfers.put(dest, kind == Scan::inclusive ? with.data() : without.data(), size, rank++);
            std::swap(with, without);
        }
    }
};

// Each member scans one slice of everyone's elements.
void scan_by_slices(Group& group, const Scanner& scanner, Location dest, Location source, std::size_t count) {
    const std::size_t element = scanner.reduction.element_size;
    const std::size_t end = part_start(count, group.size(), group.rank() + 1) * element;
    const std::size_t chunk = round_down(
        std::max(most_bytes_in_view / static_cast<std::size_t>(group.size()), shortest_slice), element);
    sync_within_collective(group);
    for (std::size_t offset = part_start(count, group.size(), group.rank()) * element; offset < end;
         offset += chunk) {
        const std::size_t size = std::min(chunk, end - offset);
        scanner.write_prefixes(dest + offset, scanner.transfers.view(source + offset, size, 0, group.size()),
                               size, 0, nullptr);
    }
    scanner.transfers.finish();
    sync_within_collective(group);
}

// The leaders scan their node groups' totals, and each then does the work of its whole node group.
void scan_as_leader(Group& group, const Scanner& scanner, Location dest, Location source, std::size_t count) {
    const Reduction& reduction = scanner.reduction;
    const std::size_t size = count * reduction.element_size;
    const auto operands = scanner.transfers.view(source, size, group.rank(), group.local_size());
    std::vector<std::byte> total;
    if (group.n_node_groups() > 1) {
        total.assign(operands.front(), operands.front() + size);
        for (const std::byte* const operand : operands.subspan(1)) {
            reduction.combine(total.data(), total.data(), operand, count);
        }
        run_schedule(group, exclusive_scan_schedule(group.my_node_group(), group.n_node_groups()),
                     total.data(), even_blocks(group, count, reduction.element_size), &reduction);
        limit_lead(group);
    }
    scanner.write_prefixes(dest, operands, size, group.rank(),
                           group.my_node_group() != 0 ? total.data() : nullptr);
    scanner.transfers.finish();
}

} // namespace

void scan(Group& group, Location dest, Location source, std::size_t count, const Reduction& reduction,
          Scan kind) {
    const std::size_t size = count * reduction.element_size;
    group.begin(Signature::of(Signature::Kind::scan, size));
    Transfers transfers(group);
    const Scanner scanner{transfers, reduction, kind};
    if (size / shortest_slice >= static_cast<std::size_t>(group.n_node_groups() == 1 ? 1 : group.size())) {
        scan_by_slices(group, scanner, dest, source, count);
    } else {
        group.through_leader({}, [&](std::byte*) { scan_as_leader(group, scanner, dest, source, count); });
    }
}

} // namespace isoshmem
