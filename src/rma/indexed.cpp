#include "rma/indexed.hpp"

namespace isoshmem {
namespace {

/// Calls `directly(local element, mapped address, size)` where that is mapped and `may_be_direct`, and
/// otherwise `by_route`. Each element is prefetched well ahead, so that their cache misses overlap.
template <int writes, std::size_t known_size>
[[gnu::always_inline]] inline void for_each_of_size(const Context& context, const IndexedTransfer all,
                                                    bool may_be_direct, const auto& directly,
                                                    const auto& by_route) {
    const std::size_t size = known_size != 0 ? known_size : all.elements.size;
    const Segments& segments = context.segments();
    constexpr std::size_t distance = 16;
    std::array<std::byte*, distance> ahead;
    int last_pe = -1;
    std::byte* base = nullptr;
    for (std::size_t i = 0; i < all.elements.count + distance; ++i) {
        std::byte* const due = i >= distance ? ahead[i % distance] : nullptr;
        if (i < all.elements.count) [[likely]] {
            if (all.pes[i] != last_pe && may_be_direct) {
                last_pe = all.pes[i];
                base = segments.mapped(all.base, context.pes().pe(last_pe));
            }
            ahead[i % distance] = base != nullptr ? base + all.indices[i] * all.unit : nullptr;
            __builtin_prefetch(ahead[i % distance], writes);
        }
        if (due != nullptr) [[likely]] {
            directly(all.local + (i - distance) * size, due, size);
        } else if (i >= distance) {
            by_route(all.at(context, i - distance));
        }
    }
}

template <int writes>
[[gnu::always_inline]] inline void for_each_element(const Context& context, const IndexedTransfer& all,
                                                    const auto&... rest) {
    all.elements.size == sizeof(std::uint64_t)
        ? for_each_of_size<writes, sizeof(std::uint64_t)>(context, all, rest...)
        : for_each_of_size<writes, 0>(context, all, rest...);
}

} // namespace

void put_indexed(Context& context, const IndexedTransfer& puts) {
    for_each_element<1>(
        context, puts, true,
        [](const std::byte* local, std::byte* mapped, std::size_t size)
            __attribute__((always_inline)) { copy_bytes(mapped, local, size); },
        [&](const Transfer& element) { put(context, element, Mode::blocking, OperationKind::indexed); });
}

void get_indexed(Context& context, const IndexedTransfer& gets) {
    for_each_element<0>(
        context, gets, true,
        [](std::byte* local, const std::byte* mapped, std::size_t size)
            __attribute__((always_inline)) { copy_short(local, mapped, size); },
        [&](const Transfer& element) { get(context, element, Mode::non_blocking, OperationKind::indexed); });
    std::atomic_thread_fence(std::memory_order_acquire); // as DirectSender's get
}

void atomic_indexed(Context& context, AtomicKind kind, const IndexedTransfer& operands) {
    for_each_element<1>(
        context, operands, !context.transport().policy.atomics_by_nic,
        [kind](const std::byte* local, std::byte* mapped, std::size_t size) __attribute__((always_inline)) {
            std::uint64_t operand = 0;
            std::memcpy(&operand, local, size == sizeof operand ? sizeof operand : sizeof(std::uint32_t));
            apply_atomic({kind, static_cast<std::uint8_t>(size), operand}, mapped, nullptr);
        },
        [&](const Transfer& operand) { atomic(context, atomic_with(kind, operand), Mode::non_blocking); });
}

} // namespace isoshmem
