#include "api/checked_collectives.hpp"

#include <shmem/deprecated.h>
#include <shmem/extensions/local.h>

namespace isoshmem::api {
namespace {

[[gnu::always_inline]] inline int synchronize(Group& group, const CollectiveCall& call) {
    if (&group == &runtime().world()) {
        runtime().heap().collapse_dense_ranges();
    }
    announce(group, call);
    sync(group);
    return 0;
}

void barrier(Group& group) {
    group.context().complete_indirect_operations();
    synchronize(group, {});
}

// The specification has shmem_sync_all stand for shmem_team_sync on the world.
int checked_sync(Group& group) {
    return synchronize(group, {.family = "sync"});
}

// On teams. Each takes the form of the call, and then the routine's arguments.

template <class T>
Operands on_team(Form form, shmem_team_t team, void* dest, const void* source, std::size_t nelems) {
    return {form, team_of(team).group(), dest, source, nelems, sizeof(T)};
}

void allgather_bytes(shmem_team_t team, void* dest, const void* source, std::size_t size) {
    checked_collect(on_team<char>(extension, team, on_host("dest", dest), on_host("source", source), size),
                    Shares::equal);
}

template <class T>
int shmem_broadcast(Form form, shmem_team_t team, void* dest, const void* source, std::size_t nelems,
                    int root) {
    return checked_broadcast(on_team<T>(form, team, dest, source, nelems), root, RootsDest::written);
}

template <class T>
int shmem_alltoalls(Form form, shmem_team_t team, void* dest, const void* source, std::ptrdiff_t dst,
                    std::ptrdiff_t sst, std::size_t nelems) {
    return checked_alltoall(on_team<T>(form, team, dest, source, nelems), dst, sst);
}

template <class T>
constexpr auto shmem_alltoall =
    [](auto... arguments) { return checked_alltoall(on_team<T>(arguments...), 1, 1); };

template <class T>
int shmem_alltoallv(Form form, shmem_team_t team, void* dest, std::size_t capacity, std::size_t* dest_counts,
                    std::size_t* dest_offsets, const void* source, auto... source_counts_and_offsets) {
    return checked_alltoallv(on_team<T>(form, team, dest, source, capacity), dest_counts, dest_offsets,
                             source_counts_and_offsets...);
}

template <Shares shares, class T>
constexpr auto team_collect =
    [](auto... arguments) { return checked_collect(on_team<T>(arguments...), shares); };

template <Operator op, class T>
constexpr auto team_reduce =
    [](auto... arguments) { return checked_reduce(on_team<T>(arguments...), reduction_of<op, T>()); };

template <Operator op, class T>
int team_reduce_scatter(Form form, shmem_team_t team, void* dest, const void* source,
                        const std::size_t* counts) {
    return checked_reduce_scatter(on_team<T>(form, team, dest, source, 0), counts, reduction_of<op, T>());
}

template <Scan kind, class T>
constexpr auto team_scan = [](auto... arguments) {
    return checked_scan(on_team<T>(arguments...), reduction_of<Operator::sum, T>(), kind);
};

// clang-format off
template <class T> constexpr auto shmem_collect = team_collect<Shares::unequal, T>;
template <class T> constexpr auto shmem_fcollect = team_collect<Shares::equal, T>;
template <class T> constexpr auto shmem_and_reduce = team_reduce<Operator::bit_and, T>;
template <class T> constexpr auto shmem_or_reduce = team_reduce<Operator::bit_or, T>;
template <class T> constexpr auto shmem_xor_reduce = team_reduce<Operator::bit_xor, T>;
template <class T> constexpr auto shmem_max_reduce = team_reduce<Operator::max, T>;
template <class T> constexpr auto shmem_min_reduce = team_reduce<Operator::min, T>;
template <class T> constexpr auto shmem_sum_reduce = team_reduce<Operator::sum, T>;
template <class T> constexpr auto shmem_prod_reduce = team_reduce<Operator::product, T>;
template <class T> constexpr auto shmem_maxloc_reduce = team_reduce<Operator::maxloc, T>;
template <class T> constexpr auto shmem_minloc_reduce = team_reduce<Operator::minloc, T>;
template <class T> constexpr auto shmem_and_reduce_scatter = team_reduce_scatter<Operator::bit_and, T>;
template <class T> constexpr auto shmem_or_reduce_scatter = team_reduce_scatter<Operator::bit_or, T>;
template <class T> constexpr auto shmem_xor_reduce_scatter = team_reduce_scatter<Operator::bit_xor, T>;
template <class T> constexpr auto shmem_max_reduce_scatter = team_reduce_scatter<Operator::max, T>;
template <class T> constexpr auto shmem_min_reduce_scatter = team_reduce_scatter<Operator::min, T>;
template <class T> constexpr auto shmem_sum_reduce_scatter = team_reduce_scatter<Operator::sum, T>;
template <class T> constexpr auto shmem_prod_reduce_scatter = team_reduce_scatter<Operator::product, T>;
template <class T> constexpr auto shmem_sum_inscan = team_scan<Scan::inclusive, T>;
template <class T> constexpr auto shmem_sum_exscan = team_scan<Scan::exclusive, T>;
// clang-format on

// On active sets. `set` is PE_start, logPE_stride, PE_size and pSync.
namespace old {

void if_member(const auto& collective, auto... set) {
    if (Group* const group = runtime().active_sets().group_of(set...)) {
        collective(*group);
    }
}

template <class T>
void shmem_broadcast(void* dest, const void* source, std::size_t nelems, int root, auto... set) {
    if_member(
        [&](Group& group) {
            checked_broadcast({standard, group, dest, source, nelems, sizeof(T)}, root, RootsDest::untouched);
        },
        set...);
}

template <class T>
void shmem_collect(void* dest, const void* source, std::size_t nelems, auto... set) {
    if_member(
        [&](Group& group) {
            checked_collect({standard, group, dest, source, nelems, sizeof(T)}, Shares::unequal);
        },
        set...);
}

template <class T>
void shmem_fcollect(void* dest, const void* source, std::size_t nelems, auto... set) {
    if_member(
        [&](Group& group) {
            checked_collect({standard, group, dest, source, nelems, sizeof(T)}, Shares::equal);
        },
        set...);
}

template <class T>
void shmem_alltoalls(void* dest, const void* source, std::ptrdiff_t dst, std::ptrdiff_t sst,
                     std::size_t nelems, auto... set) {
    if_member(
        [&](Group& group) { checked_alltoall({standard, group, dest, source, nelems, sizeof(T)}, dst, sst); },
        set...);
}

template <class T>
void shmem_alltoall(void* dest, const void* source, std::size_t nelems, auto... set) {
    shmem_alltoalls<T>(dest, source, 1, 1, nelems, set...);
}

template <Operator op, class T>
void to_all(T* dest, const T* source, int nreduce, int start, int log_stride, int size, T*, long* sync) {
    if (nreduce < 0) {
        fail("nreduce {} is negative. Pass the number of elements.", nreduce);
    }
    if_member(
        [&](Group& group) {
            checked_reduce({standard, group, dest, source, static_cast<std::size_t>(nreduce), sizeof(T)},
                           reduction_of<op, T>());
        },
        start, log_stride, size, sync);
}

// clang-format off
template <class T> constexpr auto shmem_and_to_all = to_all<Operator::bit_and, T>;
template <class T> constexpr auto shmem_or_to_all = to_all<Operator::bit_or, T>;
template <class T> constexpr auto shmem_xor_to_all = to_all<Operator::bit_xor, T>;
template <class T> constexpr auto shmem_max_to_all = to_all<Operator::max, T>;
template <class T> constexpr auto shmem_min_to_all = to_all<Operator::min, T>;
template <class T> constexpr auto shmem_sum_to_all = to_all<Operator::sum, T>;
template <class T> constexpr auto shmem_prod_to_all = to_all<Operator::product, T>;
// clang-format on

} // namespace old
} // namespace
} // namespace isoshmem::api

using namespace isoshmem;
using namespace isoshmem::api;

// clang-format off
ISOSHMEM_DEFINE_AS(void, shmem_barrier_all, (), barrier(runtime().world()))
ISOSHMEM_DEFINE_AS(void, shmem_sync_all, (), void(checked_sync(runtime().world())))
ISOSHMEM_DEFINE_AS(int, shmem_team_sync, (shmem_team_t team), checked_sync(team_of(team).group()))
ISOSHMEM_DEFINE_EXTENSION(void, shmemx_allgather, (shmem_team_t team, void* dest, const void* source, size_t size),
                          allgather_bytes(team, dest, source, size))

// NOLINTBEGIN(bugprone-macro-parentheses): as in ISOSHMEM_DEFINE
#define ISOSHMEM_DEFINE_STANDARD(result, stem, family, element, parameters, arguments) \
    ISOSHMEM_DEFINE_AS(result, shmem##stem, parameters, api::shmem##family<element>(standard, ISOSHMEM_UNPACK arguments))
#define ISOSHMEM_DEFINE_BLOCKING_EXTENSION(result, stem, family, element, parameters, arguments) \
    ISOSHMEM_DEFINE_EXTENSION(result, shmemx##stem, parameters, \
                              api::shmem##family<element>(extension, ISOSHMEM_UNPACK arguments))
#define ISOSHMEM_DEFINE_NB(result, stem, family, element, parameters, arguments) \
    ISOSHMEM_DEFINE_EXTENSION(result, shmemx##stem##_nb, (ISOSHMEM_UNPACK parameters, shmemx_req_h* request), \
                              api::shmem##family<element>(non_blocking(request), ISOSHMEM_UNPACK arguments))
#define ISOSHMEM_DEFINE_OLD(result, stem, family, element, parameters, arguments) \
    ISOSHMEM_DEFINE_AS(result, shmem##stem, parameters, old::shmem##family<element> arguments)
// NOLINTEND(bugprone-macro-parentheses)

ISOSHMEM_COLLECTIVE_TABLE(ISOSHMEM_DEFINE_STANDARD)
ISOSHMEM_COLLECTIVE_TABLE(ISOSHMEM_DEFINE_NB)
ISOSHMEM_MORE_COLLECTIVES_TABLE(ISOSHMEM_DEFINE_BLOCKING_EXTENSION)
ISOSHMEM_MORE_COLLECTIVES_TABLE(ISOSHMEM_DEFINE_NB)

ISOSHMEM_DEFINE_AS(void, shmem_barrier, (ISOSHMEM_ACTIVE_SET, long* pSync),
                   old::if_member(barrier, PE_start, logPE_stride, PE_size, pSync))
ISOSHMEM_DEFINE_AS(void, shmem_sync, (ISOSHMEM_ACTIVE_SET, long* pSync),
                   old::if_member(checked_sync, PE_start, logPE_stride, PE_size, pSync))
ISOSHMEM_OLD_COLLECTIVE_TABLE(ISOSHMEM_DEFINE_OLD)
// clang-format on
