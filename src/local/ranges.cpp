#include "local/ranges.hpp"

#include "heap/heap_size.hpp"

#include <sys/mman.h>

namespace isoshmem::local {
namespace {

// Smaller blocks keep their pages when freed, since programs that allocate in a loop will want them again.
constexpr std::size_t smallest_purged_block = 8 * mib;

} // namespace

std::byte* Ranges::take(std::size_t size, std::size_t alignment) {
    if (size > area_.bytes.size()) {
        return nullptr;
    }
    // The area itself is aligned only to a huge page.
    const std::size_t slack = alignment > huge_page_size ? alignment : 0;
    std::unique_lock lock(mutex_);
    const std::optional<std::size_t> offset = allocator_.allocate(
        round_up(size, page_size()) + slack, std::clamp(alignment, page_size(), huge_page_size));
    if (!offset) {
        return nullptr;
    }
    lock.unlock();
    auto* const start = reinterpret_cast<std::byte*>(
        round_up(reinterpret_cast<std::uintptr_t>(&area_.bytes[*offset]), alignment));
    area_.warm({start, size});
    return start;
}

void Ranges::give_back(std::byte* start) {
    const std::scoped_lock lock(mutex_);
    const std::size_t offset = allocator_.block_around(offset_in(area_.bytes, start)).value_or(0);
    if (const std::size_t size = allocator_.free(offset); size >= smallest_purged_block) {
        purge(area_.bytes.subspan(offset, size));
    }
}

bool Ranges::purge(std::span<std::byte> pages) const {
    return !area_.fixed && madvise(pages.data(), pages.size(), MADV_REMOVE) == 0;
}

std::string Ranges::describe() {
    const std::scoped_lock lock(mutex_);
    return fmt::format("{} of the local area's {} are taken, and the largest free range is {}",
                       format_size(allocator_.in_use()), format_size(allocator_.capacity()),
                       format_size(allocator_.largest_free()));
}

} // namespace isoshmem::local
