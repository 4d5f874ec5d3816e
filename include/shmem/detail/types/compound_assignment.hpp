// What references to elements on other PEs have in common: += and its kin, and swap.
#pragma once

#include "../../core/concepts.hpp"

#include <functional>

namespace shmem::detail {

/// The base of every reference. It has `value_type` and `load()`, and may be assigned to.
struct element_reference {
    /// It would give the address of the reference, and not that of the element.
    void operator&() const = delete;
};

template <class R>
concept is_reference = std::derived_from<R, element_reference>;

/// An operand that is itself a reference is read once, before the operation.
template <class U>
decltype(auto) operand_value(const U& operand) {
    if constexpr (is_reference<U>) {
        return operand.load();
    } else {
        return operand;
    }
}

template <class U>
using operand_t = decltype(operand_value(std::declval<const U&>()));

/// Exchanges the values of two elements, in separate reads and writes. One may be an ordinary variable.
///@{
template <is_reference A, is_reference B>
    requires std::same_as<typename A::value_type, typename B::value_type> && A::is_writable && B::is_writable
void swap(const A& a, const B& b) { // NOLINT(bugprone-exception-escape, performance-noexcept-swap): it stores
    const auto old = a.load();
    a = b.load();
    b = old;
}
template <is_reference A>
    requires A::is_writable
void swap(const A& a,
          typename A::value_type& b) { // NOLINT(bugprone-exception-escape, performance-noexcept-swap)
    auto old = a.load();
    a = b;
    b = std::move(old);
}
template <is_reference B>
    requires B::is_writable
void swap(typename B::value_type& a,
          const B& b) { // NOLINT(bugprone-exception-escape, performance-noexcept-swap)
    swap(b, a);
}
///@}

// The conversions are those of the program's own line, where a constant operand would get no warning.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wfloat-conversion"
#pragma GCC diagnostic ignored "-Wdouble-promotion"

// Each changes a value by its own operator. A class that has only `a + b` can have `+=` too.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators
#define ISOSHMEM_ASSIGNMENT(name, compound, binary)                                                          \
    struct name {                                                                                            \
        template <class T, class U>                                                                          \
            requires requires(T& value, const U& operand) { value compound operand; } ||                     \
                     requires(T& value, const U& operand) {                                                  \
                         requires std::is_class_v<T>;                                                        \
                         value = value binary operand;                                                       \
                     }                                                                                       \
        void operator()(T& value, const U& operand) const {                                                  \
            if constexpr (requires { value compound operand; }) {                                            \
                value compound operand;                                                                      \
            } else {                                                                                         \
                value = value binary operand;                                                                \
            }                                                                                                \
        }                                                                                                    \
    };

ISOSHMEM_ASSIGNMENT(add_to, +=, +)
ISOSHMEM_ASSIGNMENT(subtract_from, -=, -)
ISOSHMEM_ASSIGNMENT(multiply_by, *=, *)
ISOSHMEM_ASSIGNMENT(divide_by, /=, /)
ISOSHMEM_ASSIGNMENT(reduce_modulo, %=, %)
ISOSHMEM_ASSIGNMENT(and_with, &=, &)
ISOSHMEM_ASSIGNMENT(or_with, |=, |)
ISOSHMEM_ASSIGNMENT(xor_with, ^=, ^)
ISOSHMEM_ASSIGNMENT(shift_left, <<=, <<)
ISOSHMEM_ASSIGNMENT(shift_right, >>=, >>)

#undef ISOSHMEM_ASSIGNMENT
#pragma GCC diagnostic pop

#define ISOSHMEM_OPERATOR(compound, Change)                                                                  \
    template <class U = T>                                                                                   \
        requires enabled && std::invocable<Change, T&, operand_t<U>>                                         \
    result operator compound(const U& operand) const {                                                       \
        return self().apply(Change{}, operand_value(operand)).second;                                        \
    }
// NOLINTEND(bugprone-macro-parentheses)

/// For a `Self` with `apply(change, operand)`, which runs `change(element, operand)` atomically and gives the
/// old and the new value. The operand keeps its type, so `*= 0.5` halves an integer. As with std::atomic,
/// each operator gives a value and not a reference. `enabled` says whether the element has these operators at
/// all.
template <class Self, class T, bool enabled>
class compound_assignment : public element_reference {
    /// Changing it further would not reach the element.
    using result = std::conditional_t<std::is_class_v<T>, const T, T>;

    static constexpr bool counts = enabled && std::is_arithmetic_v<T> && !std::is_same_v<T, bool>;

public:
    // Each is atomic, is complete on return, and gives the new value.
    ISOSHMEM_OPERATOR(+=, add_to)
    ISOSHMEM_OPERATOR(-=, subtract_from)
    ISOSHMEM_OPERATOR(*=, multiply_by)
    ISOSHMEM_OPERATOR(/=, divide_by)
    ISOSHMEM_OPERATOR(%=, reduce_modulo)
    ISOSHMEM_OPERATOR(&=, and_with)
    ISOSHMEM_OPERATOR(|=, or_with)
    ISOSHMEM_OPERATOR(^=, xor_with)
    ISOSHMEM_OPERATOR(<<=, shift_left)
    ISOSHMEM_OPERATOR(>>=, shift_right)

    T operator++() const
        requires counts
    {
        return *this += 1;
    }
    T operator--() const
        requires counts
    {
        return *this -= 1;
    }

    /// These two give the old value.
    T operator++(int) const
        requires counts
    {
        return self().apply(add_to{}, 1).first;
    }
    T operator--(int) const
        requires counts
    {
        return self().apply(subtract_from{}, 1).first;
    }

private:
    friend Self;
    compound_assignment() = default;

    const Self& self() const { return static_cast<const Self&>(*this); }
};

#undef ISOSHMEM_OPERATOR

} // namespace shmem::detail
