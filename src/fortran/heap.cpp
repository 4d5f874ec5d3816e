// shpalloc and its kin, which count in words of 32 bits and can return errors where C ends the job.
#include "fortran/binding.hpp"

#include <array>
#include <map>

namespace isoshmem::fortran {
namespace {

constexpr std::size_t word_size = 4;

enum HeapError {
    none = 0,
    bad_length = -1,
    no_room = -2,
    outside_heap = -3,
    already_free = -4,
    inside_block = -5
};

/// The blocks that these routines have made, with their sizes. Never destroyed, since exit handlers may free.
std::map<std::uintptr_t, std::size_t>& blocks() {
    static auto& sizes = *new std::map<std::uintptr_t, std::size_t>;
    return sizes;
}

std::uintptr_t number_of(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address);
}

HeapError check_block(const void* address) {
    auto next = blocks().upper_bound(number_of(address));
    if (next == blocks().begin()) {
        return outside_heap;
    }
    const auto [start, size] = *--next;
    if (start == number_of(address)) {
        return size != 0 ? none : already_free;
    }
    return number_of(address) - start < size ? inside_block : outside_heap;
}

// A block that is free keeps its entry, with the size 0, until another takes its place.
HeapError resize(void*& address, void* old_block, int length) {
    if (length <= 0) {
        return bad_length;
    }
    const std::size_t size = count_of(length) * word_size;
    void* const block = shmem_realloc(old_block, size);
    if (block == nullptr) {
        return no_room;
    }
    if (old_block != nullptr) {
        blocks()[number_of(old_block)] = 0;
    }
    blocks().erase(blocks().lower_bound(number_of(block)), blocks().lower_bound(number_of(block) + size));
    blocks()[number_of(block)] = size;
    address = block;
    return none;
}

int concluded(const char* routine, HeapError error, bool aborts) {
    static constexpr std::array messages{
        "length is not greater than 0. Pass the number of 32-bit words.",
        "the symmetric heap has no room. Raise SHMEM_SYMMETRIC_SIZE.",
        "addr is not in a block of the symmetric heap. Pass a pointer that shpalloc has set.",
        "the block at addr is free already. Free each block once.",
        "addr is not at the start of its block. Pass the pointer as shpalloc has set it."};
    if (error != none && aborts) {
        end_job(routine, messages.at(static_cast<std::size_t>(-error - 1)));
    }
    return error;
}

} // namespace
} // namespace isoshmem::fortran

using namespace isoshmem::fortran;

ISOSHMEM_FORTRAN void shpalloc_(void*& address, Integer length, int& errcode, Integer aborts) {
    errcode = concluded("shpalloc", resize(address, nullptr, length), aborts != 0);
}

ISOSHMEM_FORTRAN void shpclmove_(void*& address, Integer length, int& status, Integer aborts) {
    void* const before = address;
    const HeapError error = check_block(address);
    status = concluded("shpclmove", error != none ? error : resize(address, before, length), aborts != 0);
    status = address != before ? 1 : status;
}

ISOSHMEM_FORTRAN void shpdeallc_(void* const& address, int& errcode, Integer aborts) {
    errcode = concluded("shpdeallc", check_block(address), aborts != 0);
    if (errcode == none) {
        shmem_free(address);
        blocks()[number_of(address)] = 0;
    }
}
