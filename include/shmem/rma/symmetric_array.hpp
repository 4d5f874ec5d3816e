// An array on the symmetric heap.
#pragma once

#include "../core/team.hpp"
#include "../detail/core/memory_name.hpp"
#include "global_ptr.hpp"

#include <limits>

namespace shmem {

/// Every PE has `size` elements at the same symmetric address, which any routine of the C interface accepts.
/// As a range it is this PE's copy. Construction and destruction are collective on the world.
template <transferable T>
class symmetric_array {
public:
    /// The type of an element.
    using value_type = T;

    /// Returns when every PE's copy is filled. Throws out_of_memory on every PE if the heap has no room.
    explicit symmetric_array(std::size_t size, const T& value = T()) : size_(size) {
        if (size <= std::numeric_limits<std::size_t>::max() / sizeof(T)) {
            data_.reset(
                static_cast<T*>(shmem_align(std::max(alignof(T), detail::cache_line), size * sizeof(T))));
        }
        if (data_ == nullptr && size != 0) {
            detail::raise<out_of_memory>("shmem::symmetric_array: the heap has no room for ", size,
                                         " elements of ", sizeof(T), " bytes. Raise SHMEM_SYMMETRIC_SIZE.");
        }
        for (int pe = 0; name_.is_used() && pe < shmem_n_pes(); ++pe) {
            name_.add(
                data(), size, pe, sizeof(T),
                +[](void*, int, std::size_t index, const void*, char* text, std::size_t room) {
                    std::snprintf(text, room, "element %zu", index);
                });
        }
        std::uninitialized_fill_n(data(), size, value);
        shmem_barrier_all();
    }

    /// This PE's copy.
    ///@{
    T* data() noexcept { return data_.get(); }
    const T* data() const noexcept { return data_.get(); }
    std::size_t size() const noexcept { return data_ ? size_ : 0; }
    T* begin() noexcept { return data(); }
    T* end() noexcept { return data() + size(); }
    const T* begin() const noexcept { return data(); }
    const T* end() const noexcept { return data() + size(); }
    ///@}

    /// An element of this PE's copy. `at` throws std::out_of_range.
    ///@{
    T& operator[](std::size_t index) noexcept { return data()[index]; }
    const T& operator[](std::size_t index) const noexcept { return data()[index]; }
    T& at(std::size_t index) { return data()[checked(index)]; }
    const T& at(std::size_t index) const { return data()[checked(index)]; }
    ///@}

    /// The first element of a PE's copy, or null if there are no elements.
    ///@{
    global_ptr<T> on(int pe) { return size() == 0 ? nullptr : global_ptr<T>(data(), pe); }
    global_ptr<const T> on(int pe) const { return size() == 0 ? nullptr : global_ptr<const T>(data(), pe); }
    ///@}

private:
    std::size_t checked(std::size_t index) const {
        if (index >= size()) {
            name_.raise<std::out_of_range>("shmem::symmetric_array::at: index ", index,
                                           " is not below the size, ", size(), ".");
        }
        return index;
    }

    std::unique_ptr<T, detail::collective_deleter<shmem_free>> data_{nullptr, {}};
    std::size_t size_;
    detail::memory_name name_{"shmem::symmetric_array"};
};

} // namespace shmem
