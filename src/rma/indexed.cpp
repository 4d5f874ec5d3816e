#include "rma/indexed.hpp"

namespace isoshmem {
namespace {

/// Calls `directly(local element, mapped address)` where that is mapped and `may_be_direct`, and otherwise
/// `by_route`. Each element is prefetched well ahead, so that their cache misses overlap.
template <int writes>
[[gnu::always_inline]] inline void for_each_element(const Context& context, const IndexedTransfer all,
                                                    bool may_be_direct, const auto& directly,
                                                    const auto& by_route) {
    constexpr std::size_t distance = 32;
    std::array<std::byte*, distance> ahead;
    const Segments& segments = context.segments();
    for (std::size_t i = 0; i < all.elements.count + distance; ++i) {
        std::byte*& mapped = ahead[i % distance];
        if (i >= distance) {
            mapped != nullptr ? directly(all.local + (i - distance) * all.elements.size, mapped)
                              : by_route(all.at(context, i - distance));
        }
        if (i < all.elements.count) {
            const Transfer next = all.at(context, i);
            mapped = may_be_direct ? segments.mapped(next.remote, next.pe) : nullptr;
            __builtin_prefetch(mapped, writes, 2);
        }
    }
}

Path path_for(const Context& context, const Transfer& element) {
    return path_of(context, OperationKind::indexed, element.pe, element.remote.segment, MemoryKind::host,
                   element.size);
}

} // namespace

void put_indexed(Context& context, const IndexedTransfer& puts) {
    for_each_element<1>(
        context, puts, true,
        [size = puts.elements.size](const std::byte* local, std::byte* mapped) {
            copy_bytes(mapped, local, size);
        },
        [&](Transfer put) {
            perform(
                context, path_for(context, put), put, Mode::blocking,
                ISOSHMEM_ON_SENDER { sender.put(put); });
        });
}

void get_indexed(Context& context, const IndexedTransfer& gets) {
    for_each_element<0>(
        context, gets, true,
        [size = gets.elements.size](std::byte* local, const std::byte* mapped) {
            copy_short(local, mapped, size);
        },
        [&](Transfer get) {
            perform(
                context, path_for(context, get), get, Mode::non_blocking,
                ISOSHMEM_ON_SENDER { sender.get(get); });
        });
    std::atomic_thread_fence(std::memory_order_acquire); // as DirectSender's get
}

void atomic_indexed(Context& context, AtomicKind kind, const IndexedTransfer& operands) {
    const std::size_t size = operands.elements.size;
    for_each_element<1>(
        context, operands, !context.policy().atomics_by_nic,
        [=](std::byte* local, std::byte* mapped) {
            apply_atomic(atomic_with(kind, {0, {}, local, size}).op, mapped, nullptr);
        },
        [&](const Transfer& operand) { atomic(context, atomic_with(kind, operand), Mode::non_blocking); });
}

} // namespace isoshmem
