#include "diagnostics/profile/memory_name.hpp"

#include <fmt/format.h>

namespace isoshmem::profile {

NamedRange NamedRange::around(const Segments& segments, const AllocationLog& blocks, const MemoryNames& names,
                              int pe, Location at) {
    using Kind = MemoryName::Kind;
    const auto [owner, begin, end] = names.extent_at(pe, at);
    if (owner) {
        return {{Kind::named, nullptr, owner->site, owner->kind}, begin, end};
    }
    if (at.segment == Segment::local || is_window(at.segment)) {
        return {{at.segment == Segment::local ? Kind::local : Kind::window}, begin, end};
    }
    const std::byte* const address = segments.own(at);
    NamedRange range{{}, begin, end};
    std::span<const std::byte> bytes(address, 1);
    if (at.segment == Segment::heap || at.segment == Segment::device) {
        if (const std::optional<AllocationLog::LiveBlock> block = blocks.block_at(address)) {
            range.name = {Kind::block, nullptr, block->allocation};
            bytes = block->bytes;
        }
    } else if (const Variable* const variable = variable_at(address)) {
        range.name = {Kind::variable, variable};
        bytes = variable->bytes;
    }
    const std::uint64_t start = at.offset - offset_in(bytes, address);
    return {range.name, std::max(range.begin, start), std::min(range.end, start + bytes.size())};
}

std::string MemoryName::describe() const {
    switch (kind) {
    case Kind::variable:
        return variable->name.substr(0, 100);
    case Kind::block:
        return fmt::format("block from {}", site.describe());
    case Kind::named:
        return Name::describe(kind_of_name, site);
    case Kind::local:
        return "(local blocks)";
    case Kind::window:
        return "(windows)";
    default:
        return "(other)";
    }
}

} // namespace isoshmem::profile
