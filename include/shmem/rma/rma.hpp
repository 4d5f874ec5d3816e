// Put and get on spans and other contiguous ranges. The local side gives the length, and a symmetric range
// that is shorter throws std::length_error.
#pragma once

#include "global_ptr.hpp"

namespace shmem {
namespace detail {

template <buffer R>
std::size_t bytes_in(const R& range) {
    return std::ranges::size(range) * sizeof(std::ranges::range_value_t<R>);
}

/// The start of the remote side, which must be at least as long as the local one.
auto* remote_start(auto& remote, const auto& local) {
    if (std::ranges::size(remote) < std::ranges::size(local)) {
        raise<std::length_error>("shmem: a transfer of ", std::ranges::size(local),
                                 " elements does not fit a symmetric range of ", std::ranges::size(remote),
                                 ".");
    }
    return std::ranges::data(remote);
}

} // namespace detail

/// Copies all of `source` to the start of `pe`'s copy of the symmetric range `dest`. As in C, the source is
/// free on return and the data has arrived after quiet. A shmem::context converts to `ctx`.
template <writable_buffer Dest, buffer_of<std::ranges::range_value_t<Dest>> Source>
void put(Dest&& dest, const Source& source, int pe, shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    shmem_ctx_putmem(ctx, detail::remote_start(dest, source), std::ranges::data(source),
                     detail::bytes_in(source), pe);
}

/// Fills `dest` from the start of `pe`'s copy of the symmetric range `source`.
template <writable_buffer Dest, buffer_of<std::ranges::range_value_t<Dest>> Source>
void get(Dest&& dest, const Source& source, int pe, shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    shmem_ctx_getmem(ctx, std::ranges::data(dest), detail::remote_start(source, dest), detail::bytes_in(dest),
                     pe);
}

/// As put, but the source is in use until quiet, so it cannot be a temporary container.
template <writable_buffer Dest, buffer_of<std::ranges::range_value_t<Dest>> Source>
    requires std::ranges::borrowed_range<Source>
void put_nbi(Dest&& dest, Source&& source, int pe, shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    shmem_ctx_putmem_nbi(ctx, detail::remote_start(dest, source), std::ranges::data(source),
                         detail::bytes_in(source), pe);
}

/// As get, but the data is there only after quiet.
template <writable_buffer Dest, buffer_of<std::ranges::range_value_t<Dest>> Source>
    requires std::ranges::borrowed_range<Dest>
void get_nbi(Dest&& dest, const Source& source, int pe, shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    shmem_ctx_getmem_nbi(ctx, std::ranges::data(dest), detail::remote_start(source, dest),
                         detail::bytes_in(dest), pe);
}

/// As put, through a global pointer and on the default context.
template <class T, buffer_of<T> Source>
    requires(!std::is_const_v<T>)
void put(global_ptr<T> dest, const Source& source) {
    shmem_putmem(dest.address(), std::ranges::data(source), detail::bytes_in(source), dest.pe());
}

/// As get, likewise.
template <writable_buffer Dest, class T>
    requires buffer_of<Dest, T>
void get(Dest&& dest, global_ptr<T> source) {
    shmem_getmem(std::ranges::data(dest), source.address(), detail::bytes_in(dest), source.pe());
}

/// As put_nbi, likewise.
template <class T, buffer_of<T> Source>
    requires(!std::is_const_v<T>) && std::ranges::borrowed_range<Source>
void put_nbi(global_ptr<T> dest, Source&& source) {
    shmem_putmem_nbi(dest.address(), std::ranges::data(source), detail::bytes_in(source), dest.pe());
}

/// As get_nbi, likewise.
template <writable_buffer Dest, class T>
    requires buffer_of<Dest, T> && std::ranges::borrowed_range<Dest>
void get_nbi(Dest&& dest, global_ptr<T> source) {
    shmem_getmem_nbi(std::ranges::data(dest), source.address(), detail::bytes_in(dest), source.pe());
}

/// Orders the default context's operations to each PE, as shmem_fence does.
inline void fence() {
    shmem_fence();
}

/// Completes the default context's operations, as shmem_quiet does.
inline void quiet() {
    shmem_quiet();
}

} // namespace shmem
