// What one PE has of a range or a region of an array, and its transfers.
#pragma once

#include "../../rma/global_ref.hpp"

namespace shmem::detail {

/// `count` blocks of `length` elements. Each operation is complete after a quiet.
template <class T>
struct blocks {
    T* remote;
    int pe;
    std::size_t remote_stride;
    std::size_t position; ///< of the first among the caller's values
    std::size_t stride;   ///< likewise
    std::size_t length;
    std::size_t count;

    void get(T* values) const {
        shmemx_ibgetmem_nbi(values + position, remote, bytes(stride), bytes(remote_stride),
                            length * sizeof(T), count, pe);
    }

    void put(const T* values) const {
        shmemx_ibputmem_nbi(remote, values + position, bytes(remote_stride), bytes(stride),
                            length * sizeof(T), count, pe);
    }

    void accumulate(const T* values, T scale) const {
        using number = library_number<T>;
        shmemx_ibaccumulate(reinterpret_cast<number*>(remote),
                            reinterpret_cast<const number*>(values + position), static_cast<number>(scale),
                            static_cast<std::ptrdiff_t>(remote_stride), static_cast<std::ptrdiff_t>(stride),
                            length, count, pe);
    }

    static std::ptrdiff_t bytes(std::size_t elements) noexcept {
        return static_cast<std::ptrdiff_t>(elements * sizeof(T));
    }
};

} // namespace shmem::detail
