#include "diagnostics/profile/memory_name.hpp"

#include <fmt/core.h>

namespace isoshmem::profile {

MemoryName MemoryName::of(const Segments& segments, const AllocationLog& blocks, Location at,
                          const CallSite& caller) {
    // Only its owner knows the blocks of a local area, so the caller must tell whose memory this is.
    if (at.segment == Segment::local) {
        return {Kind::local, nullptr, caller};
    }
    if (is_window(at.segment)) {
        return {Kind::window};
    }
    if (at.segment == Segment::heap || at.segment == Segment::device) {
        const std::optional<AllocationLog::LiveBlock> block = blocks.block_at(segments.own(at));
        return block ? MemoryName{Kind::block, nullptr, block->allocation} : MemoryName{};
    }
    const Variable* const variable = variable_at(segments.own(at));
    return {variable != nullptr ? Kind::variable : Kind::other, variable};
}

std::string MemoryName::describe() const {
    switch (kind) {
    case Kind::variable:
        return variable->name.substr(0, 100);
    case Kind::block:
        return fmt::format("block from {}", site.describe());
    case Kind::local:
        return site.container().empty() ? "(local blocks)" : site.container();
    case Kind::window:
        return "(windows)";
    default:
        return "(other)";
    }
}

} // namespace isoshmem::profile
