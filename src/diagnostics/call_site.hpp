// Where in the program a call was made, as its author would say it.
#pragma once

#include "diagnostics/debug_info.hpp"

namespace isoshmem {

/// A few return addresses, which are turned into text only if a message needs it. The first use of each
/// address reads debug information.
class CallSite {
public:
    CallSite() = default;

    /// For a call that is known to be the program's own.
    explicit CallSite(const void* return_address) : caller_(return_address) {}

    /// That of the thread's current call. If that comes from our C++ headers, it unwinds to get out of them.
    static CallSite with_callers();

    /// The same for a call on another thread, given the return addresses on its stack.
    static CallSite within(const void* return_address, std::span<const void* const> stack);

    /// The innermost place that is in neither our headers nor the C++ library's.
    SourcePlace place() const;

    std::string describe() const { return place().describe(); }

    /// The type that the C++ layer is working on, if debug information tells.
    std::optional<TypeArgument> element_type() const;

    std::uint64_t hash() const;
    bool operator==(const CallSite&) const = default;

private:
    friend class CallSiteCache;

    bool add(const void* return_address);
    std::optional<Frame> operation() const;

    const void* caller_ = nullptr;
    const void* operation_ = nullptr; ///< the outermost with a frame in our headers
    const void* typed_ = nullptr;     ///< the innermost such whose frame is a template's
};

/// What this PE's threads are doing, for oshrun: "computing", or their calls.
std::string describe_calls();

} // namespace isoshmem
