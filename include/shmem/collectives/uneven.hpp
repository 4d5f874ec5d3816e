// Collectives in which members get different numbers of elements. Ranges may be in any memory.
#pragma once

#include "../detail/core/checks.hpp"
#include "nonblocking.hpp"

namespace shmem {
namespace detail {

/// Throws unless `counts` cut `size` elements into a part for each member.
void check_counts(const char* routine, const team& members, std::span<const std::size_t> counts,
                  std::size_t size);

} // namespace detail

/// What alltoallv has brought to this member.
template <class T>
struct received {
    std::vector<T> values;           ///< in the order of their senders
    std::vector<std::size_t> counts; ///< how many each member sent
};

/// Sends the first counts[0] elements of `source` to member 0, the next counts[1] to member 1, and so on.
/// Throws std::invalid_argument, before it communicates, unless the counts cover the source.
template <buffer R>
[[nodiscard]] received<detail::element_t<R>> alltoallv(const team& members, const R& source,
                                                       std::span<const std::size_t> counts) {
    using T = detail::element_t<R>;
    detail::check_call<T>(members.handle(), "shmem::alltoallv");
    detail::check_counts("shmem::alltoallv", members, counts, std::ranges::size(source));
    const std::size_t pes = counts.size();
    received<T> result{{}, std::vector<std::size_t>(pes)};
    alltoall_nb(members, result.counts, counts).wait();

    std::vector<std::size_t> bytes(4 * pes); // the sizes and offsets of what leaves, and of what arrives
    std::size_t total = 0;
    for (std::size_t member = 0, offset = 0; member < pes; offset += bytes[member++]) {
        bytes[member] = counts[member] * sizeof(T);
        bytes[pes + member] = offset;
        total += result.counts[member];
    }
    result.values.resize(total);
    shmemx_uchar_alltoallv(members.handle(), reinterpret_cast<unsigned char*>(result.values.data()),
                           total * sizeof(T), &bytes[2 * pes], &bytes[3 * pes],
                           reinterpret_cast<const unsigned char*>(std::ranges::data(source)), bytes.data(),
                           &bytes[pes]);
    return result;
}

/// Combines the members' sources element by element, and gives member i the counts[i] results that follow
/// those of the members before it. All pass the same counts. `Op` is as for reduce_nb, without maxloc and
/// minloc. Throws as alltoallv does.
template <buffer R, detail::library_reduce_scatter<detail::element_t<R>> Op = std::plus<>>
[[nodiscard]] std::vector<detail::element_t<R>> reduce_scatter(const team& members, const R& source,
                                                               std::span<const std::size_t> counts, Op = {}) {
    detail::check_counts("shmem::reduce_scatter", members, counts, std::ranges::size(source));
    std::vector<detail::element_t<R>> share(counts[static_cast<std::size_t>(members.my_pe())]);
    detail::reduction<Op>::scatter(members.handle(), share.data(), std::ranges::data(source), counts.data());
    return share;
}

} // namespace shmem
