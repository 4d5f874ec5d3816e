#include "api/define.hpp"
#include "diagnostics/memory_names.hpp"
#include "diagnostics/profile/profiler.hpp"

#include <shmem/extensions/names.h>

#include <cstdio>

struct shmemx_name_object : isoshmem::Name {
    using Name::Name;
};

namespace isoshmem::api {
namespace {

void destroy_name(shmemx_name_t name) {
    if (name != nullptr) {
        if_diagnosed([&](Diagnostics& diagnostics) { diagnostics.names().remove(*name); });
        delete name;
    }
}

void write_name(shmemx_name_t name, char* text, std::size_t size) {
    const Name& known = *not_null("name", name);
    if (size != 0) {
        std::snprintf(required("text", text), size, "%s", Name::describe(known.kind(), known.site()).c_str());
    }
}

int name_memory(shmemx_name_t name, const void* address, MemoryNames::Elements elements, int pe) {
    Diagnostics* const diagnostics = Diagnostics::instance();
    if (diagnostics == nullptr || (diagnostics->races() == nullptr && diagnostics->profiler() == nullptr)) {
        return 0;
    }
    if (std::size_t size = 0; __builtin_mul_overflow(elements.count, elements.size, &size)) {
        fail("{} elements of {} bytes are more than any memory holds.", elements.count, elements.size);
    } else if (size != 0) {
        const Location start = runtime().segments().locate_data("addr", address, 1, Access::read);
        diagnostics->names().add(*not_null("name", name), pe, start, elements);
    }
    return 1;
}

// A profile leaves these calls out, since only diagnostics give them work.
auto unprofiled(const auto& body) {
    if (const Profiler* const profiler = Profiler::instance()) {
        profiler->recorder().ignore_call();
    }
    return body();
}

} // namespace
} // namespace isoshmem::api

ISOSHMEM_DEFINE_EXTENSION(shmemx_name_t, shmemx_name_create, (const char* kind),
                          isoshmem::api::unprofiled([&] {
                              return new shmemx_name_object(isoshmem::api::not_null("kind", kind));
                          }))

ISOSHMEM_DEFINE_EXTENSION(void, shmemx_name_destroy, (shmemx_name_t name),
                          isoshmem::api::unprofiled([&] { isoshmem::api::destroy_name(name); }))

ISOSHMEM_DEFINE_EXTENSION(void, shmemx_name_text, (shmemx_name_t name, char* text, size_t size),
                          isoshmem::api::write_name(name, text, size))

ISOSHMEM_DEFINE_EXTENSION(int, shmemx_name_memory,
                          (shmemx_name_t name, const void* addr, size_t count, size_t element_size, int pe,
                           shmemx_describe_t describe, void* state),
                          isoshmem::api::unprofiled([&] {
                              return isoshmem::api::name_memory(name, addr,
                                                                {count, element_size, describe, state}, pe);
                          }))
