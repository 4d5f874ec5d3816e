// An atomic operation as a value, and its execution by the CPU.
#pragma once

#include "base/min_max.hpp"

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace isoshmem {

enum class AtomicKind : std::uint8_t {
    fetch,
    swap,
    compare_swap,
    add,
    bit_and,
    bit_or,
    bit_xor,
    // No NIC has these.
    float_add,
    min_or_max
};

/// The comparand of a min_or_max.
enum class Extremum : std::uint8_t {
    signed_min,
    signed_max,
    unsigned_min,
    unsigned_max,
    float_min,
    float_max
};

constexpr bool has_comparand(AtomicKind kind) {
    return kind == AtomicKind::compare_swap || kind == AtomicKind::min_or_max;
}

constexpr bool needs_compare_swap_loop(AtomicKind kind) {
    return kind >= AtomicKind::float_add;
}

struct AtomicOp {
    AtomicKind kind;
    std::uint8_t width; ///< 4 or 8 bytes
    std::uint64_t operand = 0;
    std::uint64_t comparand = 0;
};

/// What a float_add or a min_or_max makes of a word.
template <class Word>
Word updated(const AtomicOp& op, Word old) {
    using Float = std::conditional_t<sizeof(Word) == sizeof(float), float, double>;
    using Signed = std::make_signed_t<Word>;
    const auto operand = static_cast<Word>(op.operand);
    if (op.kind == AtomicKind::float_add) {
        return std::bit_cast<Word>(std::bit_cast<Float>(old) + std::bit_cast<Float>(operand));
    }
    const auto as = [&]<class T>(T left) {
        const auto right = std::bit_cast<T>(operand);
        const bool is_max = op.comparand % 2 != 0;
        return std::bit_cast<Word>(is_max ? extremum<true>(left, right) : extremum<false>(left, right));
    };
    const auto which = static_cast<Extremum>(op.comparand);
    return which >= Extremum::float_min      ? as(std::bit_cast<Float>(old))
           : which >= Extremum::unsigned_min ? as(old)
                                             : as(static_cast<Signed>(old));
}

namespace detail {

// Acquire and release pair with those of waits, and put a signal after its payload.
template <class Word>
[[gnu::always_inline]] inline void apply_atomic(const AtomicOp& op, std::byte* target, void* result) {
    constexpr std::memory_order order = std::memory_order_acq_rel;
    const std::atomic_ref word(*reinterpret_cast<Word*>(target));
    const auto operand = static_cast<Word>(op.operand);
    auto old = static_cast<Word>(op.comparand);
    switch (op.kind) {
    case AtomicKind::fetch:
        old = word.load(std::memory_order_acquire);
        break;
    case AtomicKind::swap:
        if (result == nullptr) {
            word.store(operand, std::memory_order_release);
        } else {
            old = word.exchange(operand, order);
        }
        break;
    case AtomicKind::compare_swap:
        word.compare_exchange_strong(old, operand, order);
        break;
    case AtomicKind::add:
        old = word.fetch_add(operand, order);
        break;
    case AtomicKind::bit_and:
        old = word.fetch_and(operand, order);
        break;
    case AtomicKind::bit_or:
        old = word.fetch_or(operand, order);
        break;
    case AtomicKind::bit_xor:
        old = word.fetch_xor(operand, order);
        break;
    case AtomicKind::float_add:
    case AtomicKind::min_or_max:
        old = word.load(std::memory_order_acquire);
        for (Word next = 0;
             (next = updated(op, old)) != old && !word.compare_exchange_weak(old, next, order);) {
        }
        break;
    }
    if (result != nullptr) {
        std::memcpy(result, &old, sizeof old);
    }
}

} // namespace detail

/// Stores the old value at `result`, unless that is null.
[[gnu::always_inline]] inline void apply_atomic(const AtomicOp& op, std::byte* target, void* result) {
    if (op.width == sizeof(std::uint64_t)) {
        detail::apply_atomic<std::uint64_t>(op, target, result);
    } else {
        detail::apply_atomic<std::uint32_t>(op, target, result);
    }
}

} // namespace isoshmem
