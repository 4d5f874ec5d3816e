// What a program may ask about a symmetric address: its pointer, its route and its offset.
#include "api/define.hpp"

#include <shmem/extensions/local.h>
#include <shmem/extensions/routes.h>
#include <shmem/memory.h>
#include <shmem/teams.h>

namespace isoshmem::api {
namespace {

std::optional<Location> find(const void* address, const PeRange& pes, int pe) {
    return pes.has_rank(pe) ? runtime().segments().find_data(address, 1, Access::read, pes.pe(pe))
                            : std::nullopt;
}

void* pointer_to(const void* address, shmem_team_t team, int pe) {
    if (team == SHMEM_TEAM_INVALID) {
        return nullptr;
    }
    const PeRange& pes = team_of(team).members();
    const std::optional<Location> at = find(address, pes, pe);
    std::byte* const mapped = at ? runtime().segments().mapped_for_gpu(*at, pes.pe(pe)) : nullptr;
    if (at && mapped != nullptr) {
        if_diagnosed([&](Diagnostics& diagnostics) { diagnostics.note_pointer(mapped, pes.pe(pe), *at); });
    }
    return mapped;
}

shmemx_route_t route_to(const void* address, int pe, OperationKind operation) {
    Context& context = runtime().default_context();
    const std::optional<Location> at = find(address, context.pes(), pe);
    if (!at || (at->segment == Segment::device && operation == OperationKind::atomic)) {
        return SHMEMX_ROUTE_NONE;
    }
    constexpr std::array routes{SHMEMX_ROUTE_DIRECT, SHMEMX_ROUTE_RMA, SHMEMX_ROUTE_AM, SHMEMX_ROUTE_CMA};
    return routes.at(static_cast<std::size_t>(reported_route(context, operation, pe, *at)));
}

// An offset is a location, with the segment's number plus one above the bits that the largest segment needs.
constexpr unsigned segment_shift = 48;

shmemx_offset_t offset_of(const void* address) {
    const std::optional<Location> at = runtime().segments().find(address, 1, Access::read, identity().my_pe);
    return at ? (index_of(at->segment) + 1) << segment_shift | at->offset : 0;
}

void* address_of(shmemx_offset_t offset) {
    if (offset == 0) {
        return nullptr;
    }
    const Segments& segments = runtime().segments();
    const Location at{static_cast<Segment>((offset >> segment_shift) - 1),
                      offset & ((std::uint64_t{1} << segment_shift) - 1)};
    // Another member's part of a window may be longer than this PE's.
    const bool exists = is_window(at.segment) ? segments.windows().window(at.segment) != nullptr
                                              : at.segment != Segment::control &&
                                                    segments.local(at.segment).data() != nullptr &&
                                                    at.offset <= segments.local(at.segment).size();
    if (!exists) {
        fail("offset {:#x} names no symmetric memory here. Pass what shmemx_offset_of gave, and for a "
             "window, do so on a member while it is open.",
             offset);
    }
    const std::span<std::byte> own = segments.local(at.segment);
    void* const address = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(own.data()) + at.offset);
    if (at.offset > own.size() && segments.find(address, 1, Access::read, identity().my_pe)) {
        fail("offset {:#x} is past the end of this PE's part of its window, at {}, which belongs to other "
             "symmetric memory. Reserve room behind each part for the largest.",
             offset, address);
    }
    return address;
}

} // namespace
} // namespace isoshmem::api

using namespace isoshmem;
using namespace isoshmem::api;

// clang-format off
ISOSHMEM_DEFINE_AS(void*, shmem_ptr, (const void* dest, int pe), pointer_to(dest, SHMEM_TEAM_WORLD, pe))
ISOSHMEM_DEFINE_AS(void*, shmem_team_ptr, (shmem_team_t team, const void* dest, int pe), pointer_to(dest, team, pe))
ISOSHMEM_DEFINE_AS(int, shmem_addr_accessible, (const void* addr, int pe),
                   find(addr, runtime().world().members(), pe) ? 1 : 0)

ISOSHMEM_DEFINE_EXTENSION(shmemx_route_t, shmemx_data_route, (const void* addr, int pe), route_to(addr, pe, OperationKind::put))
ISOSHMEM_DEFINE_EXTENSION(shmemx_route_t, shmemx_atomic_route, (const void* addr, int pe),
                          route_to(addr, pe, OperationKind::atomic))
ISOSHMEM_DEFINE_EXTENSION(shmemx_offset_t, shmemx_offset_of, (const void* addr), offset_of(addr))
ISOSHMEM_DEFINE_EXTENSION(void*, shmemx_address_of, (shmemx_offset_t offset), address_of(offset))
// clang-format on
