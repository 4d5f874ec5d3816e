// A reference to an element on any PE.
#pragma once

#include "../core/concepts.hpp"
#include "../detail/types/compound_assignment.hpp"

#include <shmemx.h>

#include <bit>
#include <cstdint>

namespace shmem {
namespace detail {

/// Completes this PE's operations on one other.
inline void quiet(int pe) {
    shmem_pe_quiet(&pe, 1);
}

/// The type that the library's atomics have for a number of this size and kind.
template <class T>
using library_number = std::conditional_t<
    std::is_floating_point_v<T>, T,
    std::conditional_t<std::is_signed_v<T>, std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>,
                       std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>>;

/// The operations on one element, for a `Self` that has address() and pe(). All are complete when they
/// return, except add, min and max.
template <class Self, class T>
class element_operations {
public:
    /// The type of the element.
    using value_type = std::remove_const_t<T>;

    /// A get and a put of the element. They are not atomic.
    value_type load() const
        requires transferable<T>
    {
        value_type value;
        shmem_getmem(std::addressof(value), self().address(), sizeof value, self().pe());
        return value;
    }

    void store(const value_type& value) const
        requires transferable<T> && (!std::is_const_v<T>)
    {
        shmem_putmem(self().address(), std::addressof(value), sizeof value, self().pe());
        quiet(self().pe());
    }

    /// Read, write, and write and give the old value, atomically.
    value_type atomic_load() const
        requires atomic_word<T>
    {
        return value_of(shmem_atomic_fetch(word(), self().pe()));
    }

    void atomic_store(value_type value) const
        requires atomic_word<T> && (!std::is_const_v<T>)
    {
        exchange(value);
    }

    value_type exchange(value_type value) const
        requires atomic_word<T> && (!std::is_const_v<T>)
    {
        return value_of(shmem_atomic_swap(word(), bits_of(value), self().pe()));
    }

    /// As std::atomic's compare_exchange_strong: compares bits, and on failure updates `expected`.
    bool compare_exchange(value_type& expected, value_type desired) const
        requires atomic_word<T> && (!std::is_const_v<T>)
    {
        const auto wanted = bits_of(expected);
        const auto found = shmem_atomic_compare_swap(word(), wanted, bits_of(desired), self().pe());
        expected = value_of(found);
        return found == wanted;
    }

    /// Adds atomically, and gives the old value.
    value_type fetch_add(value_type amount) const
        requires atomic_number<T>
    {
        if constexpr (std::is_integral_v<T>) {
            return value_of(shmem_atomic_fetch_add(word(), bits_of(amount), self().pe()));
        } else {
            return shmemx_atomic_fetch_add(number(), amount, self().pe());
        }
    }

    /// Atomic. It does not wait, and is complete after the next quiet or barrier.
    void add(value_type amount) const
        requires atomic_number<T>
    {
        if constexpr (std::is_integral_v<T>) {
            shmem_atomic_add(word(), bits_of(amount), self().pe());
        } else {
            shmemx_atomic_add(number(), amount, self().pe());
        }
    }

    /// These two keep the lesser or the greater of the element and `value` atomically, and give the old
    /// value. A NaN wins, and -0 is less than +0.
    value_type fetch_min(value_type value) const
        requires atomic_number<T>
    {
        return value_of(shmemx_atomic_fetch_min(number(), number_of(value), self().pe()));
    }

    value_type fetch_max(value_type value) const
        requires atomic_number<T>
    {
        return value_of(shmemx_atomic_fetch_max(number(), number_of(value), self().pe()));
    }

    /// The same two without the result. They are complete after the next quiet or barrier.
    void min(value_type value) const
        requires atomic_number<T>
    {
        shmemx_atomic_min(number(), number_of(value), self().pe());
    }

    void max(value_type value) const
        requires atomic_number<T>
    {
        shmemx_atomic_max(number(), number_of(value), self().pe());
    }

    /// These three combine the element with the mask atomically, and give the old value.
    value_type fetch_and(value_type mask) const
        requires atomic_integer<T>
    {
        return value_of(shmem_atomic_fetch_and(word(), bits_of(mask), self().pe()));
    }

    value_type fetch_or(value_type mask) const
        requires atomic_integer<T>
    {
        return value_of(shmem_atomic_fetch_or(word(), bits_of(mask), self().pe()));
    }

    value_type fetch_xor(value_type mask) const
        requires atomic_integer<T>
    {
        return value_of(shmem_atomic_fetch_xor(word(), bits_of(mask), self().pe()));
    }

private:
    friend Self;
    element_operations() = default;

    const Self& self() const { return static_cast<const Self&>(*this); }

    static auto bits_of(const value_type& value) {
        return std::bit_cast<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>(value);
    }
    static value_type value_of(auto bits) { return std::bit_cast<value_type>(bits); }

    static auto number_of(const value_type& value) { return static_cast<library_number<T>>(value); }
    auto* number() const { return reinterpret_cast<library_number<T>*>(self().address()); }

    auto* word() const {
        using bits = decltype(bits_of(std::declval<T>()));
        return reinterpret_cast<bits*>(const_cast<value_type*>(self().address()));
    }
};

} // namespace detail

/// Reads and assigns like a T&, by get and put, and has the atomics that suit T. Unlike a global_ptr it
/// means nothing on another PE. `auto x = a[i]` copies the reference; `T x = a[i]` reads the element.
///
/// On numbers of 4 or 8 bytes it has `+=` and its kin, `++` and `--`, which are atomic and complete on
/// return.
template <transferable T>
class global_ref
    : public detail::element_operations<global_ref<T>, T>,
      public detail::compound_assignment<global_ref<T>, std::remove_const_t<T>, atomic_number<T>> {
public:
    /// `address` is symmetric, and `pe` is numbered in the world.
    global_ref(T* address, int pe) noexcept : address_(address), pe_(pe) {}
    /// Refers to the same element.
    global_ref(const global_ref&) = default;

    /// Moving from a `T&` takes the value, which a reference cannot hold. So `std::swap(a, b)` and
    /// `std::exchange` are refused. Write `swap(a, b)`, or `T old = a`.
    global_ref(global_ref&&) = delete;

    /// Whether the element can be assigned to.
    static constexpr bool is_writable = !std::is_const_v<T>;

    /// What to pass to a routine of the C interface.
    ///@{
    T* address() const noexcept { return address_; }
    int pe() const noexcept { return pe_; }
    ///@}

    /// Reading is load().
    operator std::remove_const_t<T>() const { return this->load(); }

    /// Assigning is store().
    const global_ref& operator=(const std::remove_const_t<T>& value) const
        requires(!std::is_const_v<T>)
    {
        this->store(value);
        return *this;
    }

    /// Assigns the element, as a reference does.
    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): storing an element's own value is harmless.
    const global_ref& operator=(const global_ref& other) const {
        static_assert(is_writable, "The element is const.");
        this->store(other.load());
        return *this;
    }

private:
    using plain = std::remove_const_t<T>;
    friend detail::compound_assignment<global_ref, plain, atomic_number<T>>;

    template <class Change, class U>
    std::pair<plain, plain> apply(Change change, const U& operand) const {
        const auto changed = [&](plain value) {
            change(value, operand);
            return value;
        };
        const plain old = fetch_apply<Change>(operand, changed);
        return {old, changed(old)};
    }

    /// One atomic does it if converting the operand first gives the same result: integers wrap around, but
    /// a real must not be rounded twice.
    template <class Change, class U>
    plain fetch_apply(const U& operand, const auto& changed) const {
        constexpr bool converts = requires {
            requires std::is_arithmetic_v<U>;
            requires std::is_integral_v<std::common_type_t<T, U>> ||
                         std::is_same_v<std::common_type_t<T, U>, T>;
        };
        if constexpr (converts && std::is_same_v<Change, detail::add_to>) {
            return this->fetch_add(static_cast<T>(operand));
        } else if constexpr (converts && std::is_same_v<Change, detail::subtract_from>) {
            if constexpr (std::is_integral_v<T>) {
                return this->fetch_add(static_cast<T>(0 - static_cast<std::make_unsigned_t<T>>(operand)));
            } else {
                return this->fetch_add(-static_cast<T>(operand));
            }
        } else if constexpr (converts && std::is_same_v<Change, detail::and_with>) {
            return this->fetch_and(static_cast<T>(operand));
        } else if constexpr (converts && std::is_same_v<Change, detail::or_with>) {
            return this->fetch_or(static_cast<T>(operand));
        } else if constexpr (converts && std::is_same_v<Change, detail::xor_with>) {
            return this->fetch_xor(static_cast<T>(operand));
        } else {
            plain old = this->atomic_load();
            while (!this->compare_exchange(old, changed(old))) {
            }
            return old;
        }
    }

    T* address_;
    int pe_;
};

} // namespace shmem
