#include "api/define.hpp"

#include <shmem/extensions/registration.h>
#include <shmem/extensions/windows.h>

namespace isoshmem::api {
namespace {

std::span<std::byte> range_of(void* base, std::size_t size) {
    return {static_cast<std::byte*>(base), size};
}

void before_completing_all() {
    if_diagnosed([](Diagnostics& diagnostics) { diagnostics.deliver_all(); });
}

int create(shmem_team_t team, std::span<std::byte> bytes, shmemx_window_t* window) {
    *required("window", window) = SHMEMX_WINDOW_INVALID;
    if (team == SHMEM_TEAM_INVALID) {
        return SHMEMX_ERR_TEAM;
    }
    announce(team_of(team).group(), {});
    Handle handle = 0;
    const int result = runtime().windows().create(team_of(team), bytes, handle);
    if (result == 0) {
        if_detecting_races([&](races::Detector& races) { races.note_window(bytes); });
    }
    *window = reinterpret_cast<shmemx_window_t>(handle);
    return result;
}

void destroy(shmemx_window_t window) {
    if (window != SHMEMX_WINDOW_INVALID && !has_ended()) {
        before_completing_all();
        runtime().windows().destroy(handle_of(window));
    }
}

void deregister(const void* base) {
    if (!has_ended()) {
        before_completing_all();
        runtime().buffers().remove(base);
    }
}

shmemx_registrations_t count_registrations() {
    const Job& job = runtime().job();
    return {job.registry() != nullptr ? job.registry()->registrations_made() : 0,
            job.network() != nullptr ? cached_registrations() : 0};
}

} // namespace
} // namespace isoshmem::api

using namespace isoshmem;
using namespace isoshmem::api;

// clang-format off
ISOSHMEM_DEFINE_EXTENSION(int, shmemx_window_create, (shmem_team_t team, void* base, size_t size, shmemx_window_t* window),
                          create(team, range_of(base, size), window))
ISOSHMEM_DEFINE_EXTENSION(void, shmemx_window_destroy, (shmemx_window_t window), destroy(window))
ISOSHMEM_DEFINE_EXTENSION(int, shmemx_register, (void* base, size_t size), runtime().buffers().add(range_of(base, size)))
ISOSHMEM_DEFINE_EXTENSION(void, shmemx_deregister, (void* base), deregister(base))
ISOSHMEM_DEFINE_EXTENSION(void, shmemx_registrations, (shmemx_registrations_t* counts),
                          void(*required("counts", counts) = count_registrations()))
// clang-format on

const char* shmemx_error_string(int result) {
    switch (result) {
    case 0:
        return "success";
    case SHMEMX_RETRY:
        return "no packet is free now";
    case SHMEMX_ERR_TEAM:
        return "the team is SHMEM_TEAM_INVALID";
    case SHMEMX_ERR_UNMAPPED:
        return "part of the range is not mapped";
    case SHMEMX_ERR_READ_ONLY:
        return "part of the range is read-only";
    case SHMEMX_ERR_OVERLAP:
        return "the range overlaps symmetric memory or a window";
    case SHMEMX_ERR_LIMIT:
        return "too many windows are open, or the range is over 16 TiB";
    case SHMEMX_ERR_REGISTRATION:
        return "the NIC does not accept the range";
    case SHMEMX_ERR_DEVICE:
        return "the range is device memory";
    default:
        return "not a result of Isoshmem's";
    }
}
