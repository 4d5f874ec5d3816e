#include "collectives/collectives.hpp"
#include "api/define.hpp"
#include "api/strides.hpp"

#include <shmem/collectives.h>
#include <shmem/deprecated.h>
#include <shmem/local.h>

namespace isoshmem::api {
namespace {

/// The arguments that every data collective has.
struct Operands {
    Group& group;
    void* dest;
    const void* source;
    std::size_t count;
    std::size_t element_size;

    std::size_t size() const { return byte_count(count, element_size); }
    const Segments& segments() const { return group.context().segments(); }
    Location locate_dest() const { return segments().locate_data("dest", dest, size(), Access::write); }
    Location locate_source() const { return segments().locate_data("source", source, size(), Access::read); }

    // For the collectives that compute.
    Location locate_host_dest() const { return segments().locate("dest", dest, size(), Access::write); }
    Location locate_host_source() const { return segments().locate("source", source, size(), Access::read); }

    /// `dest_shares` says how many times size() each member receives.
    [[gnu::always_inline]] void announce(CollectiveCall call = {}, int dest_shares = 1) const {
        if_diagnosed([&](Diagnostics& diagnostics) {
            call.count = static_cast<std::int64_t>(count);
            call.dest = {dest,
                         call.dest.size != 0 ? call.dest.size : byte_count(std::size_t(dest_shares), size())};
            call.source = {source, call.source.size != 0 ? call.source.size : size()};
            diagnostics.before_collective(group, call);
        });
    }
};

// These stay out of line, so that each of the many typed routines is little more than a jump. Where all
// members have nothing to move, they do not meet.

[[gnu::noinline]] int checked_broadcast(const Operands& operands, int root, RootsDest roots_dest) {
    Group& group = operands.group;
    if (!group.members().has_rank(root)) {
        fail("PE_root {} is out of range: there are {} members. Use the root's number among them, from 0 to "
             "{}.",
             root, group.size(), group.size() - 1);
    }
    operands.announce({.root = root});
    if (operands.count != 0) {
        broadcast(group, operands.locate_dest(), operands.locate_source(), operands.size(), root, roots_dest);
    }
    return 0;
}

[[gnu::noinline]] int checked_collect(const Operands& operands, Shares shares) {
    operands.announce({.shares_differ = shares == Shares::unequal},
                      shares == Shares::equal ? operands.group.size() : 1);
    if (operands.count != 0) {
        operands.locate_dest(); // its full size is known only later, but a bad address needs no wait
    }
    if (operands.count != 0 || shares == Shares::unequal) {
        collect(operands.group, operands.dest,
                {operands.count != 0 ? operands.locate_source() : Location{}, operands.size()}, shares);
    }
    return 0;
}

[[gnu::noinline]] int checked_alltoall(const Operands& operands, std::ptrdiff_t dst, std::ptrdiff_t sst) {
    if (operands.count == 0) {
        operands.announce();
        return 0;
    }
    const auto members = static_cast<std::size_t>(operands.group.size());
    const std::size_t element = operands.element_size;
    const int me = operands.group.members().pe(operands.group.rank());
    const Blocks all{element, byte_count(members, operands.size()) / element};
    const auto dest =
        locate_strided(operands.segments(), "dest", operands.dest, dst, element, all, Access::write, me);
    const auto source =
        locate_strided(operands.segments(), "source", operands.source, sst, element, all, Access::read, me);
    const auto reach = [&](std::ptrdiff_t stride) {
        const Extent extent = extent_of(all, stride).value_or(Extent{0, 0});
        return CollectiveCall::Buffer{nullptr, extent.size - extent.before};
    };
    operands.announce({.strides = {dst, sst}, .dest = reach(dest.stride), .source = reach(source.stride)});
    alltoall(operands.group, dest, source, {element, operands.count});
    return 0;
}

[[gnu::noinline]] int checked_reduce(const Operands& operands, const Reduction& reduction) {
    operands.announce();
    if (operands.count != 0) {
        reduce(operands.group, operands.locate_host_dest(), operands.locate_host_source(), operands.count,
               reduction);
    }
    return 0;
}

[[gnu::noinline]] int checked_scan(const Operands& operands, const Reduction& reduction, Scan kind) {
    operands.announce();
    if (operands.count != 0) {
        scan(operands.group, operands.locate_host_dest(), operands.locate_host_source(), operands.count,
             reduction, kind);
    }
    return 0;
}

void checked_allgather(Group& group, void* dest, const void* source, std::size_t size) {
    announce(group, {.count = static_cast<std::int64_t>(size)});
    if (byte_count(static_cast<std::size_t>(group.size()), size) != 0) {
        allgather(group, Signature::Kind::collect, static_cast<std::byte*>(required("dest", dest)),
                  static_cast<const std::byte*>(required("source", source)), size);
    }
}

void barrier(Group& group) {
    group.context().complete_indirect_operations();
    announce(group, {});
    sync(group);
}

// The specification has shmem_sync_all stand for shmem_team_sync on the world.
int checked_sync(Group& group) {
    announce(group, {.family = "sync"});
    sync(group);
    return 0;
}

// On teams.

template <class T>
Operands on_team(shmem_team_t team, void* dest, const void* source, std::size_t nelems) {
    return {team_of(team).group(), dest, source, nelems, sizeof(T)};
}

template <class T>
int shmem_broadcast(shmem_team_t team, void* dest, const void* source, std::size_t nelems, int root) {
    return checked_broadcast(on_team<T>(team, dest, source, nelems), root, RootsDest::written);
}

template <class T>
int shmem_alltoalls(shmem_team_t team, void* dest, const void* source, std::ptrdiff_t dst, std::ptrdiff_t sst,
                    std::size_t nelems) {
    return checked_alltoall(on_team<T>(team, dest, source, nelems), dst, sst);
}

template <class T>
constexpr auto shmem_alltoall =
    [](auto... arguments) { return checked_alltoall(on_team<T>(arguments...), 1, 1); };

template <Shares shares, class T>
constexpr auto team_collect =
    [](auto... arguments) { return checked_collect(on_team<T>(arguments...), shares); };

template <Operator op, class T>
constexpr auto team_reduce =
    [](auto... arguments) { return checked_reduce(on_team<T>(arguments...), reduction_of<op, T>()); };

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
            checked_broadcast({group, dest, source, nelems, sizeof(T)}, root, RootsDest::untouched);
        },
        set...);
}

template <class T>
void shmem_collect(void* dest, const void* source, std::size_t nelems, auto... set) {
    if_member(
        [&](Group& group) { checked_collect({group, dest, source, nelems, sizeof(T)}, Shares::unequal); },
        set...);
}

template <class T>
void shmem_fcollect(void* dest, const void* source, std::size_t nelems, auto... set) {
    if_member([&](Group& group) { checked_collect({group, dest, source, nelems, sizeof(T)}, Shares::equal); },
              set...);
}

template <class T>
void shmem_alltoalls(void* dest, const void* source, std::ptrdiff_t dst, std::ptrdiff_t sst,
                     std::size_t nelems, auto... set) {
    if_member([&](Group& group) { checked_alltoall({group, dest, source, nelems, sizeof(T)}, dst, sst); },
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
            checked_reduce({group, dest, source, static_cast<std::size_t>(nreduce), sizeof(T)},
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
                          checked_allgather(team_of(team).group(), dest, source, size))
ISOSHMEM_COLLECTIVE_TABLE(ISOSHMEM_DEFINE)

// NOLINTBEGIN(bugprone-macro-parentheses): as in ISOSHMEM_DEFINE
#define ISOSHMEM_DEFINE_OLD(result, stem, family, element, parameters, arguments) \
    ISOSHMEM_DEFINE_AS(result, shmem##stem, parameters, old::shmem##family<element> arguments)
// NOLINTEND(bugprone-macro-parentheses)

ISOSHMEM_DEFINE_AS(void, shmem_barrier, (ISOSHMEM_ACTIVE_SET, long* pSync),
                   old::if_member(barrier, PE_start, logPE_stride, PE_size, pSync))
ISOSHMEM_DEFINE_AS(void, shmem_sync, (ISOSHMEM_ACTIVE_SET, long* pSync),
                   old::if_member(checked_sync, PE_start, logPE_stride, PE_size, pSync))
ISOSHMEM_OLD_COLLECTIVE_TABLE(ISOSHMEM_DEFINE_OLD)
// clang-format on
