#include "heap/heap_pages.hpp"

#include "heap/heap_size.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>

namespace isoshmem {
namespace {

// Smaller blocks keep their pages when freed, since programs that allocate in a loop will want them again.
constexpr std::size_t smallest_purged_block = 64 * mib;

// From this size on, zeroing drops pages instead of writing them, so a block costs only what is touched.
constexpr std::size_t smallest_lazily_zeroed_block = mib;

// MADV_COLLAPSE, which older headers lack. It works from Linux 6.1 on, even where huge pages for shared
// memory are switched off.
constexpr int collapse = 25;

// False if this kernel cannot, or has none left; small pages do as well.
bool make_huge(std::byte* page) {
    // The kernel collapses only a range that has a page.
    return (touch_pages({page, 1}) && madvise(page, huge_page_size, collapse) == 0) || errno == EAGAIN;
}

} // namespace

void put_on_huge_pages(std::span<std::byte> range) {
    while (range.size() >= huge_page_size && make_huge(range.data())) {
        range = range.subspan(huge_page_size);
    }
}

HeapPages::HeapPages(NodeMemory& memory, bool fixed, std::size_t huge_page_budget, Prefaulter warm)
    : file_(memory.file_of(Segment::heap)), heap_(memory.segments().local(Segment::heap)), fixed_(fixed),
      most_huge_pages_(fixed ? 0 : huge_page_budget / huge_page_size), warm_(std::move(warm)) {}

void HeapPages::prepare(std::size_t offset, std::size_t size, bool with_zeros) {
    file_.extend_to(offset + size);
    if (with_zeros) {
        zero(offset, size);
    }
    use_huge_pages(offset, size);
    if (warm_) {
        warm_(heap_.subspan(offset, size));
    }
}

// Huge pages make first touch and random access faster, but are committed at once. So a block gets them only
// if all of it fits in what is left of the budget, and a vast sparse block stays cheap.
void HeapPages::use_huge_pages(std::size_t offset, std::size_t size) {
    if (size < huge_page_size) {
        return;
    }
    const std::size_t first = offset / huge_page_size;
    const std::size_t end = std::min(round_up(offset + size, huge_page_size), heap_.size()) / huge_page_size;
    const auto already =
        static_cast<std::size_t>(std::distance(huge_pages_.lower_bound(first), huge_pages_.lower_bound(end)));
    if (huge_pages_.size() + (end - first - already) > most_huge_pages_) {
        return;
    }
    for (std::size_t number = first; number < end; ++number) {
        if (huge_pages_.insert(number).second && !make_huge(heap_.data() + number * huge_page_size)) {
            most_huge_pages_ = 0;
            return;
        }
    }
}

void HeapPages::zero(std::size_t offset, std::size_t size) {
    if (!fixed_ && size >= smallest_lazily_zeroed_block) {
        purge(offset, size);
    } else {
        std::memset(heap_.data() + offset, 0, size);
    }
}

void HeapPages::release(std::size_t offset, std::size_t size, std::size_t top) {
    if (!fixed_ && size >= smallest_purged_block) {
        purge(offset, size);
        file_.fit_to(top);
        huge_pages_.erase(huge_pages_.upper_bound(top / huge_page_size), huge_pages_.end());
    }
}

void HeapPages::purge(std::size_t offset, std::size_t size) {
    file_.purge(offset, size);
    huge_pages_.erase(huge_pages_.lower_bound(offset / huge_page_size),
                      huge_pages_.upper_bound((offset + size - 1) / huge_page_size));
}

} // namespace isoshmem
