#include "runtime/inline_table.hpp"

#include <shmem/inline_table.h>

// On a cache line of its own, so that nothing that changes shares one with it.
alignas(isoshmem::cache_line) isoshmem_inline_table isoshmem_inline_v1;

namespace isoshmem::inline_table {
namespace {

isoshmem_span_t span_of(std::uintptr_t number) {
    return reinterpret_cast<isoshmem_span_t>(number);
}

constexpr std::array inlined_segments{Segment::heap, Segment::statics, Segment::local};

constinit SpinLock all_direct_lock;
bool may_be_all_direct = false;

// The PE that each entry is for. Any other with the same entry takes the exported routines.
std::array<int, ISOSHMEM_INLINE_PEERS> owners;

std::size_t entry_of(int pe) {
    return static_cast<std::size_t>(pe) % ISOSHMEM_INLINE_PEERS;
}

// The rest of the entry was written at init, and the system call that mapped the PE has returned, so the tag
// publishes nothing and needs no order.
void enable_peer(int pe) {
    if (owners.at(entry_of(pe)) == pe) {
        std::atomic_ref(isoshmem_inline_v1.peers[entry_of(pe)].tag)
            .store(span_of(static_cast<std::uintptr_t>(pe)), std::memory_order_relaxed);
    }
}

void leave_out(Segment segment) {
    for (isoshmem_span_t& limit : isoshmem_inline_v1.segments[index_of(segment)].limit) {
        std::atomic_ref(limit).store(nullptr, std::memory_order_relaxed);
    }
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
    owners.fill(-1);
    for (auto& peer : table.peers) {
        peer.tag = span_of(UINTPTR_MAX);
    }
    for (const int pe : job.layout->local_pes()) {
        if (int& owner = owners.at(entry_of(pe)); owner < 0) {
            owner = pe;
            for (const Segment segment : inlined_segments) {
                table.peers[entry_of(pe)].mapped[index_of(segment)] =
                    reinterpret_cast<char*>(segments.base(segment, pe));
            }
        }
        if (!segments.is_deferred(pe)) {
            enable_peer(pe);
        }
    }
    job.memory->call_after_mapping(enable_peer);
    for (const Segment segment : inlined_segments) {
        const std::span<std::byte> bytes = segments.local(segment);
        const bool usable =
            bytes.size() >= ISOSHMEM_INLINE_BYTES && (segment != Segment::statics || job.statics_mapped);
        const std::size_t limit = usable ? bytes.size() - ISOSHMEM_INLINE_BYTES + 1 : 0;
        table.segments[index_of(segment)] = {reinterpret_cast<const char*>(bytes.data()),
                                             {span_of(limit), span_of(job.atomics.by_nic ? 0 : limit)}};
    }
    may_be_all_direct = job.network() == nullptr;
    table.all_direct = span_of(may_be_all_direct ? 1 : 0);
    // An empty entry is null, which must not pass for SHMEM_CTX_INVALID.
    table.contexts[0] = SHMEM_CTX_DEFAULT;
    add_context(reinterpret_cast<Handle>(SHMEM_CTX_DEFAULT));
}

void clear() {
    may_be_all_direct = false;
    isoshmem_inline_v1 = {};
}

void leave_out_operations() {
    std::ranges::for_each(inlined_segments, leave_out);
}

void leave_out_statics() {
    leave_out(Segment::statics);
}

void add_context(Handle handle) {
    set_context(handle, handle);
}

void remove_context(Handle handle) {
    set_context(handle, 0);
}

// A thread whose quiet must cover another's operations has synchronised with that thread, so it sees the
// store.
void note_incomplete(bool incomplete) {
    static int incomplete_senders = 0;
    const std::scoped_lock guard(all_direct_lock);
    incomplete_senders += incomplete ? 1 : -1;
    if (may_be_all_direct) {
        std::atomic_ref(isoshmem_inline_v1.all_direct)
            .store(span_of(incomplete_senders == 0 ? 1 : 0), std::memory_order_release);
    }
}

} // namespace isoshmem::inline_table
