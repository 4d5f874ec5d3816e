#include "api/define.hpp"

#include <shmem/deprecated.h>
#include <shmem/memory.h>
#include <shmem/routes.h>
#include <shmem/teams.h>

namespace isoshmem::api {
namespace {

using Fill = SymmetricHeap::Fill;

void* allocate(std::size_t size, std::size_t alignment = Allocator::granule) {
    return runtime().heap().allocate(size, alignment, Fill::anything);
}

// As in C, a size that overflows is one that cannot be had.
void* allocate_zeros(std::size_t count, std::size_t size) {
    std::size_t bytes = 0;
    return runtime().heap().allocate(__builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes,
                                     Allocator::granule, Fill::zeros);
}

void release(void* block) {
    if (block != nullptr && !is_exiting()) {
        runtime().heap().free(block);
    }
}

std::optional<Location> find(const void* address, const PeRange& pes, int pe) {
    return pes.has_rank(pe) ? runtime().segments().find(address, 1, Access::read) : std::nullopt;
}

void* pointer_to(const void* address, shmem_team_t team, int pe) {
    if (team == SHMEM_TEAM_INVALID) {
        return nullptr;
    }
    const PeRange& pes = team_of(team).members();
    const std::optional<Location> at = find(address, pes, pe);
    return at ? runtime().segments().mapped(*at, pes.pe(pe)) : nullptr;
}

shmemx_route_t route_to(const void* address, int pe, Traffic traffic) {
    const Context& context = runtime().default_context();
    const std::optional<Location> at = find(address, context.pes(), pe);
    if (!at) {
        return SHMEMX_ROUTE_NONE;
    }
    const Route route = context.route(*at, pe, traffic);
    return route == Route::direct ? SHMEMX_ROUTE_DIRECT
           : route == Route::rma  ? SHMEMX_ROUTE_RMA
                                  : SHMEMX_ROUTE_AM;
}

} // namespace
} // namespace isoshmem::api

using namespace isoshmem;
using namespace isoshmem::api;

// clang-format off
ISOSHMEM_DEFINE_AS(void*, shmem_malloc, (size_t size), allocate(size))
ISOSHMEM_DEFINE_AS(void*, shmem_malloc_with_hints, (size_t size, long), allocate(size))
ISOSHMEM_DEFINE_AS(void*, shmem_calloc, (size_t count, size_t size), allocate_zeros(count, size))
ISOSHMEM_DEFINE_AS(void*, shmem_align, (size_t alignment, size_t size), allocate(size, alignment))
ISOSHMEM_DEFINE_AS(void*, shmem_realloc, (void* ptr, size_t size), runtime().heap().reallocate(ptr, size))
ISOSHMEM_DEFINE_AS(void, shmem_free, (void* ptr), release(ptr))

ISOSHMEM_DEFINE_AS(void*, shmalloc, (size_t size), allocate(size))
ISOSHMEM_DEFINE_AS(void*, shmemalign, (size_t alignment, size_t size), allocate(size, alignment))
ISOSHMEM_DEFINE_AS(void*, shrealloc, (void* ptr, size_t size), runtime().heap().reallocate(ptr, size))
ISOSHMEM_DEFINE_AS(void, shfree, (void* ptr), release(ptr))

ISOSHMEM_DEFINE_AS(void*, shmem_ptr, (const void* dest, int pe), pointer_to(dest, SHMEM_TEAM_WORLD, pe))
ISOSHMEM_DEFINE_AS(void*, shmem_team_ptr, (shmem_team_t team, const void* dest, int pe), pointer_to(dest, team, pe))
ISOSHMEM_DEFINE_AS(int, shmem_addr_accessible, (const void* addr, int pe),
                   find(addr, runtime().world().members(), pe) ? 1 : 0)
// clang-format on

shmemx_route_t shmemx_data_route(const void* addr, int pe) {
    return guarded(__func__, [&] { return route_to(addr, pe, Traffic::data); });
}

shmemx_route_t shmemx_atomic_route(const void* addr, int pe) {
    return guarded(__func__, [&] { return route_to(addr, pe, Traffic::atomic); });
}
