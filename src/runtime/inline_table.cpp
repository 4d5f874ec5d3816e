#include "runtime/inline_table.hpp"

#include <shmem/inline_table.h>

// On a cache line of its own, so that nothing that changes shares one with it.
alignas(isoshmem::cache_line) isoshmem_inline_table isoshmem_inline_v1;

namespace isoshmem::inline_table {
namespace {

isoshmem_span_t span_of(std::uintptr_t number) {
    return reinterpret_cast<isoshmem_span_t>(number);
}

// Only contexts in the first slots get an entry, so no two ever compete for one.
void set_context(Handle handle, Handle entry) {
    if (const Handle slot = slot_of(handle); slot < ISOSHMEM_INLINE_CONTEXTS) {
        isoshmem_inline_v1.contexts[slot] = reinterpret_cast<shmem_ctx_t>(entry);
    }
}

} // namespace

void fill(const Job& job) {
    isoshmem_inline_table& table = isoshmem_inline_v1;
    const Segments& segments = job.segments();
    for (auto& peer : table.peers) {
        peer.tag = span_of(UINTPTR_MAX);
    }
    for (const int pe : job.layout->node_mates()) {
        auto& peer = table.peers[pe % ISOSHMEM_INLINE_PEERS];
        peer.tag = span_of(static_cast<std::uintptr_t>(pe));
        for (const Segment segment : {Segment::heap, Segment::statics}) {
            peer.mapped[index_of(segment)] = reinterpret_cast<char*>(segments.mapped({segment, 0}, pe));
        }
    }
    for (const Segment segment : {Segment::heap, Segment::statics}) {
        const std::span<std::byte> bytes = segments.local(segment);
        const bool usable =
            bytes.size() >= ISOSHMEM_INLINE_BYTES && (segment == Segment::heap || job.statics_mapped);
        const std::size_t limit = usable ? bytes.size() - ISOSHMEM_INLINE_BYTES + 1 : 0;
        table.segments[index_of(segment)] = {reinterpret_cast<const char*>(bytes.data()),
                                             {span_of(limit), span_of(job.atomics.by_nic ? 0 : limit)}};
    }
    table.all_direct = span_of(job.network ? 0 : 1);
    // An empty entry is null, which must not pass for SHMEM_CTX_INVALID.
    table.contexts[0] = SHMEM_CTX_DEFAULT;
    add_context(reinterpret_cast<Handle>(SHMEM_CTX_DEFAULT));
}

void clear() {
    isoshmem_inline_v1 = {};
}

void add_context(Handle handle) {
    set_context(handle, handle);
}

void remove_context(Handle handle) {
    set_context(handle, 0);
}

} // namespace isoshmem::inline_table
