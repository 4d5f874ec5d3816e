// What a symmetric address belongs to, as its author would say it.
#pragma once

#include "diagnostics/check/allocation_log.hpp"

namespace isoshmem::profile {

/// Cheap to take and to compare, and turned into text only for the report.
struct MemoryName {
    enum class Kind { other, variable, block, local, window };

    Kind kind = Kind::other;
    const Variable* variable = nullptr;
    CallSite site{}; ///< where a block was allocated, or from where local memory is used

    /// For a call from `caller`.
    static MemoryName of(const Segments& segments, const AllocationLog& blocks, Location at,
                         const CallSite& caller);

    std::string describe() const;

    bool operator==(const MemoryName&) const = default;

    struct Hash {
        std::size_t operator()(const MemoryName& name) const noexcept {
            return name.site.hash() + reinterpret_cast<std::uintptr_t>(name.variable);
        }
    };
};

} // namespace isoshmem::profile
