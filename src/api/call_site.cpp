#include "diagnostics/call_site.hpp"
#include "api/define.hpp"

#include <shmem/extensions/call_site.h>

#include <cstdio>

namespace isoshmem::api {
namespace {

void write_call_site(char* text, std::size_t size) {
    if (size != 0) {
        SourcePlace place = CallSite::with_callers().place();
        place.operation.clear();
        std::snprintf(required("text", text), size, "%s", place.describe().c_str());
    }
}

} // namespace
} // namespace isoshmem::api

ISOSHMEM_DEFINE_EXTENSION(void, shmemx_call_site, (char* text, size_t size),
                          isoshmem::api::write_call_site(text, size))
