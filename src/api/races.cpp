#include "api/define.hpp"

#include <shmem/extensions/races.h>

namespace isoshmem::api {
namespace {

void allow_races(const void* address, std::size_t size) {
    const Segments& segments = runtime().segments();
    if (size != 0) {
        const Location at = segments.locate_data("addr", address, size, Access::read);
        if_detecting_races([&](races::Detector& races) { races.intend(at, size); });
    }
}

} // namespace
} // namespace isoshmem::api

ISOSHMEM_DEFINE_EXTENSION(void, shmemx_allow_races, (const void* addr, size_t size),
                          isoshmem::api::allow_races(addr, size))
