// What libshmem-local.so exports.
#include "local/arenas.hpp"
#include "local/block_marks.hpp"

#include <shmem/extensions/local.h>

#include <bit>

extern "C" [[gnu::visibility("default")]] isoshmem::LocalAllocator isoshmem_local_v1;

namespace isoshmem::local {
namespace {

using Mark = BlockMarks::Mark;

constexpr std::size_t smallest_whole_range = 32 * kib; // beyond what a thread's cache holds

/// All that exists between one init and finalize.
struct LocalHeap {
    explicit LocalHeap(const LocalArea& area)
        : bytes(area.bytes), marks(bytes.size()), ranges(area), arenas(ranges) {}

    std::span<std::byte> bytes;
    BlockMarks marks;
    Ranges ranges;
    Arenas arenas;
    std::atomic_flag has_hinted;
};

// These change only in init, finalize and fork. The generation tells a thread that its seat is an old heap's.
constinit LocalHeap* heap = nullptr;
constinit std::uint64_t generation = 0;
constinit std::mutex closing;

struct ThreadState {
    std::uint64_t generation = 0;
    Arenas::Seat seat;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState mine;

// Later destructors of the thread may still allocate and free. They do without a cache.
struct SeatHolder {
    ~SeatHolder() {
        if (heap != nullptr) {
            const std::scoped_lock lock(closing);
            if (heap != nullptr && mine.generation == generation) {
                heap->arenas.leave_seat(mine.seat);
                mine.seat.cache = MALLOCX_TCACHE_NONE;
            }
        }
    }
};

[[gnu::noinline]] void take_seat() {
    thread_local const SeatHolder holder;
    mine = {generation, heap->arenas.take_seat()};
}

Arenas::Seat my_seat() {
    if (mine.generation != generation) [[unlikely]] {
        take_seat();
    }
    return mine.seat;
}

void hint_at_exhaustion(const char* routine, std::size_t size) {
    if (!heap->has_hinted.test_and_set()) {
        isoshmem_local_v1.report(routine, fmt::format("no room for {} bytes: {}. Returning NULL. Raise "
                                                      "SHMEM_LOCAL_SIZE if the program needs more.",
                                                      size, heap->ranges.describe())
                                              .c_str());
    }
}

// Only libshmem.so knows whether init is still to come or finalize has been. An empty message asks it to say.
[[noreturn]] void reject_call() {
    throw Error("");
}

void* allocate(const char* routine, std::size_t size, std::size_t alignment) {
    if (heap == nullptr) [[unlikely]] {
        reject_call();
    }
    if (size == 0 || !std::has_single_bit(alignment) || alignment > max_heap_alignment) [[unlikely]] {
        return nullptr;
    }
    const bool whole = std::max(size, alignment) >= smallest_whole_range;
    void* block = whole ? heap->ranges.take(size, alignment) : nullptr;
    const Mark mark = block != nullptr ? Mark::whole_range : Mark::from_arena;
    if (block == nullptr && size <= heap->bytes.size()) {
        // Sizes that are multiples of the granule are aligned to it without asking.
        const std::size_t rounded = round_up(size, BlockMarks::granule);
        const int aligned = alignment > BlockMarks::granule ? MALLOCX_ALIGN(alignment) : 0;
        block = Arenas::allocate(my_seat(), rounded, aligned);
        block = block != nullptr ? block : heap->arenas.allocate_anywhere(rounded, aligned);
    }
    if (block == nullptr) [[unlikely]] {
        hint_at_exhaustion(routine, size);
    } else {
        heap->marks.set(offset_in(heap->bytes, block), mark);
    }
    return block;
}

// Objects with static lifetime free their blocks after finalize, when all are gone anyway.
void release(void* block) {
    if (block == nullptr || (heap == nullptr && generation != 0)) {
        return;
    }
    if (heap == nullptr) {
        reject_call();
    }
    if (!covers(heap->bytes, block)) {
        fail("ptr {} is not in this PE's local area. Pass a pointer that shmemx_malloc_local or "
             "shmemx_align_local returned here.",
             block);
    }
    switch (heap->marks.take(offset_in(heap->bytes, block))) {
    case Mark::from_arena:
        return Arenas::free(my_seat(), block);
    case Mark::whole_range:
        return heap->ranges.give_back(static_cast<std::byte*>(block));
    default:
        fail("ptr {} is not an allocated block: it was freed already, is not a block's start, or stands for "
             "another PE's. Free each block once, on the PE that allocated it.",
             block);
    }
}

[[gnu::always_inline]] inline auto guarded(const char* routine, const auto& body) {
    try {
        return body(routine);
    } catch (const std::exception& error) {
        if (isoshmem_local_v1.abort == nullptr) {
            current_call.routine = routine;
            abort_job(
                "libshmem-local.so was loaded after libshmem.so. Link it into the program, as oshcc does.");
        }
        isoshmem_local_v1.abort(routine, __builtin_return_address(0), error.what());
        __builtin_unreachable();
    }
}

void open(const LocalArea& area) {
    const std::scoped_lock lock(closing);
    heap = new LocalHeap(area);
    ++generation;
}

void close() {
    const std::scoped_lock lock(closing);
    delete std::exchange(heap, nullptr);
}

} // namespace
} // namespace isoshmem::local

using namespace isoshmem::local;

constinit isoshmem::LocalAllocator isoshmem_local_v1{
    .open = isoshmem::local::open, .close = isoshmem::local::close, .abandon = [] { heap = nullptr; }};

void* shmemx_malloc_local(size_t size) {
    return guarded(__func__,
                   [&](const char* routine) { return allocate(routine, size, BlockMarks::granule); });
}

void* shmemx_align_local(size_t alignment, size_t size) {
    return guarded(__func__, [&](const char* routine) { return allocate(routine, size, alignment); });
}

void shmemx_free_local(void* ptr) {
    guarded(__func__, [&](const char*) { release(ptr); });
}
