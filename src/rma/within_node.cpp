#include "rma/within_node.hpp"

#include "rma/pieces.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace isoshmem {
namespace {

constexpr std::size_t most_bytes_a_request = Mailbox::capacity - am::Encoder::overhead;

// On an x86 CPU without fast short string moves, the kernel copies less than 8 bytes one at a time. A PE that
// waits on such a word could see half of it.
bool kernel_would_tear(Blocks blocks) {
#if defined(__x86_64__)
    static const bool copies_bytewise = [] {
        constexpr unsigned fast_short_moves = 1U << 4;
        unsigned unused = 0;
        unsigned features = 0;
        return __get_cpuid_count(7, 0, &unused, &unused, &unused, &features) == 0 ||
               (features & fast_short_moves) == 0;
    }();
#else
    constexpr bool copies_bytewise = false;
#endif
    return copies_bytewise && blocks.count == 1 && (blocks.size == 2 || blocks.size == 4);
}

} // namespace

void put_to_mate(Context& context, Strided<Location> dest, Strided<const std::byte*> source, Blocks blocks,
                 int pe) {
    auto* const only_read = const_cast<std::byte*>(source.start);
    if (!kernel_would_tear(blocks) &&
        context.terms().cross_memory.perform(
            {Access::write, dest.start, dest.stride, only_read, source.stride, blocks}, pe)) {
        return;
    }
    for_each_piece(blocks, most_bytes_a_request, [&](Blocks piece, std::size_t first, std::size_t offset) {
        context.mail().send(pe, [&](am::Encoder& request) {
            request.put_blocks(dest.skip(first).start + offset, dest.stride,
                               source.skip(first).start + offset, source.stride, piece);
        });
    });
}

void get_from_mate(Context& context, Strided<std::byte*> dest, Strided<Location> source, Blocks blocks,
                   int pe) {
    if (context.terms().cross_memory.perform(
            {Access::read, source.start, source.stride, dest.start, dest.stride, blocks}, pe)) {
        return std::atomic_thread_fence(std::memory_order_acquire); // as in get
    }
    for_each_piece(blocks, most_bytes_a_request, [&](Blocks piece, std::size_t first, std::size_t offset) {
        context.mail().ask(
            pe,
            [&](am::Encoder& request) {
                request.get_blocks(source.skip(first).start + offset, source.stride, piece);
            },
            [&](const std::byte* packed) {
                copy_blocks(dest.skip(first).start + offset, dest.stride, packed,
                            static_cast<std::ptrdiff_t>(piece.size), piece);
            });
    });
}

} // namespace isoshmem
