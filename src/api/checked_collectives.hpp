// The collectives without their types. Each checks its arguments, and then runs or starts its algorithm.
//
// They are out of line, so that each of the many typed routines is little more than a jump. Where all members
// have nothing to move, they do not meet.
#pragma once

#include "api/requests.hpp"
#include "collectives/collectives.hpp"

namespace isoshmem::api {

/// The arguments that every data collective has.
struct Operands {
    Form form;
    Group& group;
    void* dest;
    const void* source;
    std::size_t count;
    std::size_t element_size;
};

enum class RootsDest { written, untouched };
enum class Shares { equal, unequal };

[[gnu::noinline]] int checked_broadcast(const Operands& operands, int root, RootsDest roots_dest);
[[gnu::noinline]] int checked_collect(const Operands& operands, Shares shares);
[[gnu::noinline]] int checked_alltoall(const Operands& operands, std::ptrdiff_t dst, std::ptrdiff_t sst);
[[gnu::noinline]] int checked_reduce(const Operands& operands, const Reduction& reduction);
[[gnu::noinline]] int checked_scan(const Operands& operands, const Reduction& reduction, Scan kind);

/// The operands' count is the capacity of dest.
[[gnu::noinline]] int checked_alltoallv(const Operands& operands, std::size_t* dest_counts,
                                        std::size_t* dest_offsets, const std::size_t* source_counts,
                                        const std::size_t* source_offsets);

/// The operands' count is not used.
[[gnu::noinline]] int checked_reduce_scatter(const Operands& operands, const std::size_t* counts,
                                             const Reduction& reduction);

} // namespace isoshmem::api
