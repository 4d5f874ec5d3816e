#include "heap/heap_pages.hpp"

#include <sys/mman.h>

#include <algorithm>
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
constexpr int madv_collapse = 25;

/// A page is busy while, for one, a transfer has pinned it. After a refusal, small pages do as well.
enum class Collapse { done, busy, refused };

Collapse make_huge(std::byte* page) {
    // The kernel collapses only a range that has a page.
    if (touch_pages({page, 1}) && madvise(page, huge_page_size, madv_collapse) == 0) {
        return Collapse::done;
    }
    return errno == EAGAIN ? Collapse::busy : Collapse::refused;
}

// A few nanoseconds, where the exact clock would cost a good part of a barrier.
std::chrono::nanoseconds coarse_time() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

bool is_mostly_resident(std::byte* huge_page) {
    std::vector<unsigned char> pages(huge_page_size / page_size());
    return mincore(huge_page, huge_page_size, pages.data()) == 0 &&
           std::ranges::count_if(pages, [](unsigned char page) { return (page & 1) != 0; }) >=
               std::ssize(pages) * 3 / 4;
}

} // namespace

void put_on_huge_pages(std::span<std::byte> range) {
    while (range.size() >= huge_page_size && make_huge(range.data()) != Collapse::refused) {
        range = range.subspan(huge_page_size);
    }
}

HeapPages::HeapPages(NodeMemory& memory, bool fixed, HugePageRule rule, Prefaulter warm)
    : file_(memory.file_of(Segment::heap)), heap_(memory.segments().local(Segment::heap)), fixed_(fixed),
      rule_(fixed ? HugePageRule{} : rule), warm_(std::move(warm)) {}

void HeapPages::prepare(std::size_t offset, std::size_t size, BlockUse use) {
    file_.extend_to(offset + size);
    if (use == BlockUse::zeros) {
        zero(offset, size);
    }
    if (size >= huge_page_size &&
        !use_huge_pages(offset, size, use == BlockUse::remote_atomics ? rule_.limit : rule_.assumed_in_use) &&
        rule_.limit != 0) {
        sparse_blocks_[offset] = size;
    }
    if (warm_) {
        warm_(heap_.subspan(offset, size));
    }
}

// Huge pages make first touch and random access faster, but are committed at once. So a block gets them now
// only if all of it fits under the limit, and a vast sparse block stays cheap.
bool HeapPages::use_huge_pages(std::size_t offset, std::size_t size, std::size_t limit) {
    const std::size_t first = offset / huge_page_size;
    const std::size_t end = std::min(round_up(offset + size, huge_page_size), heap_.size()) / huge_page_size;
    const auto count_huge = [&] {
        return static_cast<std::size_t>(
            std::distance(huge_pages_.lower_bound(first), huge_pages_.lower_bound(end)));
    };
    bool goes_on = huge_pages_.size() + (end - first - count_huge()) <= limit / huge_page_size;
    for (std::size_t number = first; goes_on && number < end; ++number) {
        goes_on = collapse(number);
    }
    return count_huge() == end - first;
}

// False after a refusal, and then it never tries again. A busy page is left to a later search.
bool HeapPages::collapse(std::size_t number) {
    const Collapse outcome =
        huge_pages_.contains(number) ? Collapse::done : make_huge(heap_.data() + number * huge_page_size);
    if (outcome == Collapse::done) {
        huge_pages_.insert(number);
    } else if (outcome == Collapse::refused) {
        rule_ = {};
        sparse_blocks_.clear();
    }
    return outcome != Collapse::refused;
}

// Searching takes at most a fiftieth of the time, and only while the heap's memory grows.
void HeapPages::collapse_if_due() {
    const std::chrono::nanoseconds start = coarse_time();
    if (start < next_search_) {
        return;
    }
    const std::size_t committed = file_.committed();
    const std::vector<std::size_t> dense = std::exchange(committed_at_last_search_, committed) != committed
                                               ? find_dense_pages()
                                               : std::vector<std::size_t>();
    next_search_ = start + std::chrono::milliseconds(10) + 50 * (coarse_time() - start);
    for (const std::size_t number : dense) {
        if (huge_pages_.size() >= rule_.limit / huge_page_size || !collapse(number)) {
            break;
        }
    }
}

std::vector<std::size_t> HeapPages::find_dense_pages() const {
    std::vector<std::size_t> dense;
    for (const auto& [offset, size] : sparse_blocks_) {
        const std::size_t end = std::min(offset + size, round_down(heap_.size(), huge_page_size));
        for (std::size_t at = file_.next_data(offset); at < end;
             at = file_.next_data(round_up(at + 1, huge_page_size))) {
            const std::size_t number = at / huge_page_size;
            if (!huge_pages_.contains(number) && is_mostly_resident(heap_.data() + number * huge_page_size)) {
                dense.push_back(number);
            }
        }
    }
    return dense;
}

void HeapPages::zero(std::size_t offset, std::size_t size) {
    if (!fixed_ && size >= smallest_lazily_zeroed_block) {
        purge(offset, size);
    } else {
        std::memset(heap_.data() + offset, 0, size);
    }
}

void HeapPages::release(std::size_t offset, std::size_t size, std::size_t top) {
    sparse_blocks_.erase(offset);
    if (!fixed_ && size >= smallest_purged_block) {
        purge(offset, size);
        file_.fit_to(top);
        huge_pages_.erase(huge_pages_.upper_bound(top / huge_page_size), huge_pages_.end());
    }
}

void HeapPages::purge(std::size_t offset, std::size_t size) {
    file_.purge(offset, size);
    committed_at_last_search_ = 0;
    huge_pages_.erase(huge_pages_.lower_bound(offset / huge_page_size),
                      huge_pages_.upper_bound((offset + size - 1) / huge_page_size));
}

} // namespace isoshmem
