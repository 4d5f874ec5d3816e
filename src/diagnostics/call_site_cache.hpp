// Finds a call's site without unwinding, if the stack is as it was at an earlier call.
#pragma once

#include "diagnostics/call_site.hpp"

#include <array>
#include <utility>

namespace isoshmem {

/// For one thread at a time.
class CallSiteCache {
public:
    struct Found {
        CallSite site;
        void* note = nullptr; ///< for the caller to keep what it has worked out for the site
    };

    /// As CallSite::with_callers. The result lasts until the next call.
    Found& find(const void* return_address);

    /// How long it has spent unwinding and reading debug information, since this was last called.
    std::uint64_t take_nanoseconds() { return std::exchange(nanoseconds_, 0); }

private:
    /// A word of the stack that held a return address.
    struct Slot {
        const void* const* address;
        const void* value;
    };

    /// Code at a return address has frames of one size, so equal slots from one base mean equal callers.
    struct Entry {
        const void* base = nullptr;
        const void* return_address = nullptr;
        Found found;
        std::vector<Slot> slots;

        bool matches(const void* frame, const void* address) const;
    };

    static constexpr std::size_t set_count = 256;
    static constexpr std::size_t ways = 4;

    static Entry unwind(const void* base, const void* return_address);

    std::vector<std::array<Entry, ways>> sets_{set_count};
    std::uint64_t nanoseconds_ = 0;
};

} // namespace isoshmem
