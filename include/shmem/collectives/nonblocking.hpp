// Collectives that overlap with computation. Each starts the operation and returns its request. Members start
// the collectives of a team in the same order, blocking ones too. Ranges may be in any memory, and belong to
// the operation until it is complete, so they cannot be temporary containers.
#pragma once

#include "../core/concepts.hpp"
#include "../core/request.hpp"
#include "../core/team.hpp"
#include "../detail/collectives/reductions.hpp"

namespace shmem {

/// A buffer that outlives the call that it is passed to: an lvalue or a span.
template <class R>
concept lasting_buffer = buffer<R> && std::ranges::borrowed_range<R>;

namespace detail {

template <class R>
using element_t = std::ranges::range_value_t<R>;

request start_request(const auto& routine, auto... arguments) {
    refuse_collective_in_handler();
    shmemx_req_h handle = SHMEMX_REQ_INVALID;
    routine(arguments..., &handle);
    return request(handle);
}

inline void require_length(const char* routine, std::size_t length, std::size_t needed) {
    if (length != needed) {
        raise<std::length_error>(routine, ": dest has ", length, " elements, and needs ", needed, ".");
    }
}

} // namespace detail

/// Completes this PE's operations on the default context. The request is complete once all members have
/// called it.
inline request barrier_nb(const team& members = team::world()) {
    shmem_quiet();
    return detail::start_request(shmemx_team_sync_nb, members.handle());
}

/// The same, but it completes no operation.
inline request sync_nb(const team& members = team::world()) {
    return detail::start_request(shmemx_team_sync_nb, members.handle());
}

/// Overwrites `data` with the root's, which has the same length.
template <lasting_buffer R>
    requires writable_buffer<R>
request broadcast_nb(const team& members, R&& data, int root) {
    members.require_member("shmem::broadcast_nb", root);
    const std::span all(data);
    return detail::start_request(shmemx_broadcastmem_nb, members.handle(), all.data(), all.data(),
                                 all.size_bytes(), root);
}

/// Combines the members' sources element by element into `dest`, or throws std::length_error if the lengths
/// differ. `Op` is std::plus, multiplies, bit_and, bit_or, bit_xor, std::ranges::min or max on numbers, or
/// maxloc or minloc.
template <lasting_buffer Dest, lasting_buffer Source,
          detail::library_reduction<detail::element_t<Dest>> Op = std::plus<>>
    requires writable_buffer<Dest> && buffer_of<Source, detail::element_t<Dest>>
request reduce_nb(const team& members, Dest&& dest, Source&& source, Op = {}) {
    detail::require_length("shmem::reduce_nb", std::ranges::size(dest), std::ranges::size(source));
    return detail::start_request([](auto... arguments) { detail::reduction<Op>::start(arguments...); },
                                 members.handle(), std::ranges::data(dest), std::ranges::data(source),
                                 std::ranges::size(source));
}

/// The same in place.
template <lasting_buffer R, detail::library_reduction<detail::element_t<R>> Op = std::plus<>>
    requires writable_buffer<R>
request reduce_nb(const team& members, R&& data, Op op = {}) {
    return reduce_nb(members, data, data, op);
}

/// Joins the members' sources, which have one length, in the team's order. Throws std::length_error unless
/// that fills `dest` exactly.
template <lasting_buffer Dest, lasting_buffer Source>
    requires writable_buffer<Dest> && buffer_of<Source, detail::element_t<Dest>>
request allgather_nb(const team& members, Dest&& dest, Source&& source) {
    const std::span own(source);
    detail::require_length("shmem::allgather_nb", std::ranges::size(dest),
                           own.size() * static_cast<std::size_t>(members.n_pes()));
    return detail::start_request(shmemx_fcollectmem_nb, members.handle(), std::ranges::data(dest), own.data(),
                                 own.size_bytes());
}

/// Block j of member i's source becomes block i of member j's dest. Throws std::length_error if the lengths
/// differ, and std::invalid_argument if the blocks cannot be equal.
template <lasting_buffer Dest, lasting_buffer Source>
    requires writable_buffer<Dest> && buffer_of<Source, detail::element_t<Dest>>
request alltoall_nb(const team& members, Dest&& dest, Source&& source) {
    const std::span own(source);
    const auto blocks = static_cast<std::size_t>(members.n_pes());
    detail::require_length("shmem::alltoall_nb", std::ranges::size(dest), own.size());
    if (own.size() % blocks != 0) {
        detail::raise<std::invalid_argument>("shmem::alltoall_nb: ", own.size(), " elements do not make ",
                                             blocks, " equal blocks.");
    }
    return detail::start_request(shmemx_alltoallmem_nb, members.handle(), std::ranges::data(dest), own.data(),
                                 own.size_bytes() / blocks);
}

} // namespace shmem
