// += and its kin, for references to elements on other PEs.
#pragma once

#include "standard.hpp"

#include <functional>
#include <type_traits>

namespace shmem::detail {

/// For a `Self` with `T fetch_apply(op, operand)`, which changes the element atomically and gives its old
/// value. As with std::atomic, each operator gives a value and not a reference. `enabled` says whether the
/// element can be changed at all.
template <class Self, class T, bool enabled>
class compound_assignment {
    template <class Op>
    static constexpr bool has = requires { requires enabled && std::is_invocable_r_v<T, Op, T, T>; };

public:
    /// Each is atomic, is complete on return, and gives the new value.
    T operator+=(const T& operand) const
        requires has<std::plus<>>
    {
        return apply(std::plus{}, operand);
    }
    T operator-=(const T& operand) const
        requires has<std::minus<>>
    {
        return apply(std::minus{}, operand);
    }
    T operator*=(const T& operand) const
        requires has<std::multiplies<>>
    {
        return apply(std::multiplies{}, operand);
    }
    T operator/=(const T& operand) const
        requires has<std::divides<>>
    {
        return apply(std::divides{}, operand);
    }
    T operator%=(const T& operand) const
        requires has<std::modulus<>>
    {
        return apply(std::modulus{}, operand);
    }
    T operator&=(const T& operand) const
        requires has<std::bit_and<>>
    {
        return apply(std::bit_and{}, operand);
    }
    T operator|=(const T& operand) const
        requires has<std::bit_or<>>
    {
        return apply(std::bit_or{}, operand);
    }
    T operator^=(const T& operand) const
        requires has<std::bit_xor<>>
    {
        return apply(std::bit_xor{}, operand);
    }
    T operator<<=(const T& operand) const
        requires(enabled && std::is_integral_v<T>)
    {
        return apply([](T a, T b) { return a << b; }, operand);
    }
    T operator>>=(const T& operand) const
        requires(enabled && std::is_integral_v<T>)
    {
        return apply([](T a, T b) { return a >> b; }, operand);
    }
    T operator++() const
        requires(enabled && std::is_arithmetic_v<T>)
    {
        return *this += 1;
    }
    T operator--() const
        requires(enabled && std::is_arithmetic_v<T>)
    {
        return *this -= 1;
    }

    /// These two give the old value.
    T operator++(int) const
        requires(enabled && std::is_arithmetic_v<T>)
    {
        return self().fetch_apply(std::plus{}, 1);
    }
    T operator--(int) const
        requires(enabled && std::is_arithmetic_v<T>)
    {
        return self().fetch_apply(std::minus{}, 1);
    }

private:
    friend Self;
    compound_assignment() = default;

    const Self& self() const { return static_cast<const Self&>(*this); }

    T apply(auto op, const T& operand) const {
        return static_cast<T>(op(self().fetch_apply(op, operand), operand));
    }
};

} // namespace shmem::detail
