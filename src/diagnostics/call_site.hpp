// Where in the program a call was made, as its author would say it.
#pragma once

#include "diagnostics/debug_info.hpp"

#include <array>

namespace isoshmem {

/// Cheap to take, and turned into text only if a message needs it.
class CallSite {
public:
    CallSite() = default;
    explicit CallSite(const void* return_address) : frames_{return_address} {}

    /// That of the thread's current call, with enough of its callers to get out of our C++ headers.
    static CallSite with_callers();

    /// The innermost place that is in neither our headers nor the C++ library's.
    SourcePlace place() const;

    std::string describe() const { return place().describe(); }

private:
    std::array<const void*, 8> frames_{};
};

/// What this PE's threads are doing, for oshrun: "computing", or their calls.
std::string describe_calls();

} // namespace isoshmem
