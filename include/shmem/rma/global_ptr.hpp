// A pointer that means the same on every PE.
#pragma once

#include "../core/error.hpp"
#include "global_ref.hpp"

#include <compare>
#include <cstddef>

namespace shmem {

/// A PE and a place in its memory. It is trivially copyable, so it can be put, pushed or stored in a
/// container, and used by whoever reads it. It has the operations of global_ref. T may be incomplete, as in
/// a node that points to the next.
template <class T>
class global_ptr : public detail::element_operations<global_ptr<T>, T> {
public:
    /// What it points to, and the distance between two pointers.
    ///@{
    using element_type = T;
    using difference_type = std::ptrdiff_t;
    ///@}

    /// A null pointer.
    ///@{
    global_ptr() = default;
    global_ptr(std::nullptr_t) noexcept {}
    ///@}

    /// Points to the copy that the world's `pe` has of a symmetric object. Throws std::invalid_argument if
    /// other PEs cannot reach the address, and std::out_of_range if there is no such PE.
    global_ptr(T* address, int pe) : pe_(pe), offset_(shmemx_offset_of(address)) {
        if (offset_ == 0) {
            detail::raise<std::invalid_argument>("shmem::global_ptr: other PEs cannot reach this address. "
                                                 "Use symmetric memory, a window or shmem::local_memory().");
        }
        if (shmem_pe_accessible(pe) == 0) {
            detail::raise<std::out_of_range>("shmem::global_ptr: there is no PE ", pe, ".");
        }
    }

    /// Points to this PE's own object, in local or symmetric memory.
    explicit global_ptr(T* address) : global_ptr(address, shmem_my_pe()) {}

    /// Adds const.
    template <class U>
        requires std::same_as<const U, T> && (!std::same_as<U, T>)
    global_ptr(global_ptr<U> other) noexcept : pe_(other.pe()), offset_(other.offset()) {}

    /// The PE, numbered in the world, and the place in its memory.
    ///@{
    int pe() const noexcept { return static_cast<int>(pe_); }
    shmemx_offset_t offset() const noexcept { return offset_; }
    ///@}

    /// What to pass, with pe(), to a routine of the C interface.
    T* address() const { return static_cast<T*>(shmemx_address_of(offset_)); }

    /// An ordinary pointer, if loads and stores reach the object from here, and otherwise null.
    T* local() const { return *this ? static_cast<T*>(shmem_ptr(address(), pe())) : nullptr; }

    /// False if it is null.
    explicit operator bool() const noexcept { return offset_ != 0; }

    /// A global_ref to the object, or to one of its neighbours. Nothing moves until that is used.
    ///@{
    auto operator*() const { return global_ref<T>(address(), pe()); }
    auto operator[](difference_type index) const { return *(*this + index); }
    ///@}

    /// Points to a field of the object: `node.member(&list_node::next)`.
    template <transferable Field, std::same_as<std::remove_const_t<T>> Class>
    auto member(Field Class::* field) const {
        return global_ptr<std::remove_reference_t<decltype(address()->*field)>>(&(address()->*field), pe());
    }

    /// Arithmetic stays on the PE.
    ///@{
    global_ptr& operator+=(difference_type count) noexcept {
        offset_ += static_cast<shmemx_offset_t>(count) * sizeof(T);
        return *this;
    }
    global_ptr& operator-=(difference_type count) noexcept { return *this += -count; }
    global_ptr& operator++() noexcept { return *this += 1; }
    global_ptr& operator--() noexcept { return *this -= 1; }
    global_ptr operator++(int) noexcept { return std::exchange(*this, *this + 1); }
    global_ptr operator--(int) noexcept { return std::exchange(*this, *this - 1); }
    ///@}

    /// Adds or subtracts a number of elements, or gives the distance between two pointers to one PE.
    ///@{
    friend global_ptr operator+(global_ptr p, difference_type count) noexcept { return p += count; }
    friend global_ptr operator+(difference_type count, global_ptr p) noexcept { return p += count; }
    friend global_ptr operator-(global_ptr p, difference_type count) noexcept { return p -= count; }
    friend difference_type operator-(global_ptr a, global_ptr b) noexcept {
        return static_cast<difference_type>(a.offset_ - b.offset_) / static_cast<difference_type>(sizeof(T));
    }
    ///@}

    /// Pointers are ordered by PE, and then by place.
    ///@{
    friend bool operator==(global_ptr a, global_ptr b) noexcept { return (a <=> b) == 0; }
    friend std::strong_ordering operator<=>(global_ptr a, global_ptr b) noexcept {
        return std::pair(a.pe_, a.offset_) <=> std::pair(b.pe_, b.offset_);
    }
    ///@}

private:
    std::int64_t pe_ = 0; // as wide as the offset, so that there is no padding to hash or send
    shmemx_offset_t offset_ = 0;
};

} // namespace shmem
