#include "heap/address_space.hpp"

#include "base/bytes.hpp"
#include "heap/mapping.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <fstream>

namespace isoshmem {
namespace {

// A mapping may go on past the end of its file, where any access raises SIGBUS.
bool is_past_end_of_file(std::uintptr_t address) {
    constexpr int populate_read = 22; // MADV_POPULATE_READ, which older headers lack
    void* const page = reinterpret_cast<void*>(round_down(address, page_size()));
    return madvise(page, page_size(), populate_read) != 0 && errno == EFAULT;
}

} // namespace

Backing backing_of(std::span<std::byte> range) {
    auto next = reinterpret_cast<std::uintptr_t>(range.data());
    std::uintptr_t end = 0;
    if (__builtin_add_overflow(next, range.size(), &end)) {
        return Backing::unmapped;
    }
    std::ifstream maps("/proc/self/maps");
    if (!maps) {
        fail_with_errno("cannot read /proc/self/maps");
    }
    bool read_only = false;
    for (std::string line; next < end && std::getline(maps, line);) {
        std::uintptr_t from = 0;
        std::uintptr_t to = 0;
        std::uint64_t inode = 0;
        char rights[5] = "";
        std::sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR " %4s %*s %*s %" SCNu64, &from, &to, rights,
                    &inode);
        if (to <= next) {
            continue;
        }
        if (from > next || rights[0] != 'r' || (inode != 0 && is_past_end_of_file(std::min(to, end) - 1))) {
            break;
        }
        read_only = read_only || rights[1] != 'w';
        next = to;
    }
    return next < end ? Backing::unmapped : read_only ? Backing::read_only : Backing::writable;
}

} // namespace isoshmem
