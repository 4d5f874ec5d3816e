// What a symmetric address belongs to, as its author would say it.
#pragma once

#include "diagnostics/check/allocation_log.hpp"
#include "diagnostics/memory_names.hpp"

namespace isoshmem::profile {

/// Cheap to take and to compare, and turned into text only for the report.
struct MemoryName {
    enum class Kind { other, variable, block, named, local, window };

    Kind kind = Kind::other;
    const Variable* variable = nullptr;
    CallSite site{}; ///< where a block was allocated, or a name made
    const char* kind_of_name = nullptr;

    std::string describe() const;

    bool operator==(const MemoryName&) const = default;

    struct Hash {
        std::size_t operator()(const MemoryName& name) const noexcept {
            return name.site.hash() + reinterpret_cast<std::uintptr_t>(name.variable);
        }
    };
};

/// Offsets of one segment that have one name.
struct NamedRange {
    MemoryName name;
    std::uint64_t begin;
    std::uint64_t end;

    static NamedRange around(const Segments& segments, const AllocationLog& blocks, const MemoryNames& names,
                             int pe, Location at);
};

} // namespace isoshmem::profile
