// Reuses the memory of futures. They are made and freed by the thousand, and malloc keeps only a few blocks
// of each size to hand.
#pragma once

#include <cstddef>
#include <new>
#include <utility>

namespace shmem::detail {

/// While a thread has one of these, the short blocks that it frees are kept for it. Each block comes from
/// `operator new`, so it may outlive them all.
class free_lists {
public:
    free_lists() noexcept { ++users_; }
    free_lists(const free_lists&) = delete;
    free_lists& operator=(const free_lists&) = delete;

    ~free_lists() {
        if (--users_ == 0) {
            for (block*& first : lists_) {
                while (first != nullptr) {
                    ::operator delete(std::exchange(first, first->next));
                }
            }
        }
    }

    static void* allocate(std::size_t size) {
        if (size > longest || list_for(size) == nullptr) {
            return ::operator new(size);
        }
        return std::exchange(list_for(size), list_for(size)->next);
    }

    static void deallocate(void* memory, std::size_t size) noexcept {
        if (size > longest || users_ == 0) {
            ::operator delete(memory);
        } else {
            list_for(size) = ::new (memory) block{list_for(size)};
        }
    }

private:
    struct block {
        block* next;
    };

    static constexpr std::size_t longest = 256;

    /// Sizes are multiples of a pointer's.
    static block*& list_for(std::size_t size) noexcept { return lists_[size / sizeof(block)]; }

    static inline thread_local constinit block* lists_[longest / sizeof(block) + 1] = {};
    static inline thread_local constinit int users_ = 0;
};

} // namespace shmem::detail
