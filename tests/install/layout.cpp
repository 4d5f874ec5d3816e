// The layouts and numbers that are compiled into programs, or shared between the two libraries.
//
// Do not change a number here. A table that must change gets a new name, such as isoshmem_inline_v2, and
// lines of its own. The old inline table stays exported, if only empty, so that old programs still load.
#include "heap/local_allocator.hpp"

#include <shmemx.h>

#include <shmem/inline_table.h>

#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

#define FIELD(Table, member, offset, ...)                                                                    \
    static_assert(                                                                                           \
        offsetof(Table, member) == (offset) &&                                                               \
        std::is_same_v<std::remove_reference_t<decltype(std::declval<Table&>().member)>, __VA_ARGS__>)

using Inline = decltype(isoshmem_inline_v1);
static_assert(sizeof(Inline) == 36944);
FIELD(Inline, segments[0].base, 0, const char*);
FIELD(Inline, segments[0].limit, 8, const char* [2]);
FIELD(Inline, segments[1].base, 24, const char*);
FIELD(Inline, all_direct, 72, const char*);
FIELD(Inline, peers[0].tag, 80, const char*);
FIELD(Inline, peers[0].mapped, 88, char* [3]);
FIELD(Inline, peers[1].tag, 112, const char*);
FIELD(Inline, contexts, 32848, shmem_ctx_t[512]);
static_assert(ISOSHMEM_INLINE_SEGMENTS == 3 && ISOSHMEM_INLINE_PEERS == 1024);
static_assert(ISOSHMEM_INLINE_CONTEXTS == 512 && ISOSHMEM_INLINE_BYTES == 64);

using isoshmem::LocalAllocator;
using isoshmem::LocalArea;
static_assert(std::string_view(LocalAllocator::symbol) == "isoshmem_local_v1");
static_assert(sizeof(LocalAllocator) == 40);
FIELD(LocalAllocator, open, 0, void (*)(const LocalArea&));
FIELD(LocalAllocator, close, 8, void (*)());
FIELD(LocalAllocator, abandon, 16, void (*)());
FIELD(LocalAllocator, report, 24, void (*)(const char*, const char*));
FIELD(LocalAllocator, abort, 32, void (*)(const char*, const void*, const char*));

static_assert(sizeof(LocalArea) == 24 + sizeof(isoshmem::Prefaulter));
FIELD(LocalArea, bytes, 0, std::span<std::byte>);
FIELD(LocalArea, fixed, 16, bool);
FIELD(LocalArea, warm, 24, std::function<void(std::span<std::byte>)>);

// The library fills these in the program's memory.
static_assert(sizeof(shmemx_registrations_t) == 16 && sizeof(shmemx_heap_usage_t) == 24);
FIELD(shmemx_registrations_t, made, 0, size_t);
FIELD(shmemx_registrations_t, cached, 8, size_t);
FIELD(shmemx_heap_usage_t, size, 0, size_t);
FIELD(shmemx_heap_usage_t, in_use, 8, size_t);
FIELD(shmemx_heap_usage_t, largest_free, 16, size_t);
