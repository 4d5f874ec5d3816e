#include "diagnostics/call_site_cache.hpp"

#include "base/backoff.hpp"
#include "base/bytes.hpp"

#include <unwind.h>

#include <algorithm>

namespace isoshmem {
namespace {

// It reads other functions' frames, with a sanitizer's red zones.
[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] inline const void* word_at(const void* const* address) {
    return *address;
}

} // namespace

bool CallSiteCache::Entry::matches(const void* frame, const void* address) const {
    return base == frame && return_address == address &&
           std::ranges::all_of(slots, [](const Slot& slot) { return word_at(slot.address) == slot.value; });
}

CallSiteCache::Entry CallSiteCache::unwind(const void* base, const void* return_address) {
    struct Walk {
        Entry entry;
        const void* const* frame_start = nullptr;
        bool is_past_call = false;
    } walk{{base, return_address, {}, {}}};
    if (return_address == nullptr || walk.entry.found.site.add(return_address)) {
        return walk.entry;
    }
    _Unwind_Backtrace(
        [](_Unwind_Context* context, void* argument) {
            Walk& state = *static_cast<Walk*>(argument);
            Entry& entry = state.entry;
            const auto* const address = reinterpret_cast<const void*>(_Unwind_GetIP(context));
            const auto* const end = reinterpret_cast<const void* const*>(_Unwind_GetCFA(context));
            const auto* word = std::exchange(state.frame_start, end);
            state.is_past_call = state.is_past_call || address == entry.return_address;
            if (!state.is_past_call || address == nullptr) {
                return _URC_NO_REASON;
            }
            // Where a frame keeps the address depends on the CPU, so every word that has it counts. The stack
            // of a signal handler or a coroutine does not adjoin its caller's.
            constexpr std::ptrdiff_t largest_frame = 8192;
            const std::size_t known = entry.slots.size();
            for (; word < end && end - word <= largest_frame; ++word) {
                if (word_at(word) == address) {
                    entry.slots.push_back({word, address});
                }
            }
            entry.base = entry.slots.size() != known ? entry.base : nullptr;
            return entry.found.site.add(address) ? _URC_END_OF_STACK : _URC_NO_REASON;
        },
        &walk);
    return walk.entry;
}

[[gnu::noinline]] CallSiteCache::Found& CallSiteCache::find(const void* return_address) {
    const void* const base = __builtin_frame_address(0);
    std::array<Entry, ways>& set = sets_[mix_hash(reinterpret_cast<std::uintptr_t>(base),
                                                  reinterpret_cast<std::uintptr_t>(return_address)) %
                                         set_count];
    for (Entry& entry : set) {
        if (entry.matches(base, return_address)) {
            return entry.found;
        }
    }
    const Clock::time_point start = Clock::now();
    std::ranges::rotate(set, set.end() - 1);
    set.front() = unwind(base, return_address);
    nanoseconds_ += static_cast<std::uint64_t>(std::chrono::nanoseconds(Clock::now() - start).count());
    return set.front().found;
}

} // namespace isoshmem
