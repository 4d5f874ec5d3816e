// Which routine of the C interface an operator stands for.
#pragma once

#include "../../collectives/operators.hpp"

#include <shmemx.h>

namespace shmem::detail {

/// `start` and `scatter` exist for the types that the library can reduce with the operator.
template <class Op>
struct reduction;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define ISOSHMEM_REDUCTION(parameters, Op, family)                                                           \
    template <ISOSHMEM_UNPACK parameters>                                                                    \
    struct reduction<Op> {                                                                                   \
        template <class... A>                                                                                \
        static auto start(A... a) -> decltype(shmemx##family##_reduce_nb(a...)) {                            \
            return shmemx##family##_reduce_nb(a...);                                                         \
        }                                                                                                    \
        template <class... A>                                                                                \
        static auto scatter(A... a) -> decltype(shmemx##family##_reduce_scatter(a...)) {                     \
            return shmemx##family##_reduce_scatter(a...);                                                    \
        }                                                                                                    \
    };

ISOSHMEM_REDUCTION((class T), std::plus<T>, _sum)
ISOSHMEM_REDUCTION((class T), std::multiplies<T>, _prod)
ISOSHMEM_REDUCTION((class T), std::bit_and<T>, _and)
ISOSHMEM_REDUCTION((class T), std::bit_or<T>, _or)
ISOSHMEM_REDUCTION((class T), std::bit_xor<T>, _xor)
ISOSHMEM_REDUCTION((), maximum, _max)
ISOSHMEM_REDUCTION((), minimum, _min)

// A value_index has the layout of the library's struct.
#define ISOSHMEM_LOC_START(family, T, N)                                                                     \
    static int start(shmem_team_t team, value_index<T>* dest, const value_index<T>* source, size_t count,    \
                     shmemx_req_h* request) {                                                                \
        return shmemx##N##family(team, reinterpret_cast<shmemx##N##_loc_t*>(dest),                           \
                                 reinterpret_cast<const shmemx##N##_loc_t*>(source), count, request);        \
    }
// NOLINTEND(bugprone-macro-parentheses)

template <>
struct reduction<maxloc> {
    ISOSHMEM_BASIC_EXTENDED_AMO_TYPES(ISOSHMEM_LOC_START, _maxloc_reduce_nb)
};

template <>
struct reduction<minloc> {
    ISOSHMEM_BASIC_EXTENDED_AMO_TYPES(ISOSHMEM_LOC_START, _minloc_reduce_nb)
};

#undef ISOSHMEM_REDUCTION
#undef ISOSHMEM_LOC_START

template <class Op, class T>
concept library_reduction = requires(T* data, shmemx_req_h* request) {
    reduction<Op>::start(SHMEM_TEAM_WORLD, data, data, size_t{}, request);
};

template <class Op, class T>
concept library_reduce_scatter =
    requires(T* data, const size_t* counts) { reduction<Op>::scatter(SHMEM_TEAM_WORLD, data, data, counts); };

} // namespace shmem::detail
