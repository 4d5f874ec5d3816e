#include "heap/static_data.hpp"

#include "base/error.hpp"
#include "base/settings.hpp"
#include "base/thread.hpp"
#include "heap/executable.hpp"
#include "heap/location.hpp"
#include "heap/mapping.hpp"
#include "job/machine.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

namespace isoshmem {
namespace {

// The file stays open for the life of the process. While there is none, the static data is private.
constinit SharedFile shared;

// Handed from the fork handler that runs before the fork to those that run after it, in the same thread.
constinit thread_local std::byte* snapshot = nullptr;

// Programs that close every descriptor take ours too.
bool file_is_open() {
    Descriptor file(shared.descriptor);
    const bool same = describe_file(file).inode == shared.inode;
    file.release();
    return same;
}

std::span<const ImageRange> ranges_up_to(ImageRange::Kind last) {
    const std::vector<ImageRange>& all = this_executable().ranges;
    return {all.begin(), std::ranges::upper_bound(all, last, {}, &ImageRange::kind)};
}

std::span<const ImageRange> writable_ranges() {
    return ranges_up_to(ImageRange::Kind::writable);
}

// Plain system calls, because sanitizers check the arguments of the wrappers and poison parts of the range.
bool transfer(long call, int file, std::span<std::byte> memory, std::size_t offset) {
    while (!memory.empty()) {
        const long done = syscall(call, file, memory.data(), memory.size(), offset);
        if (done <= 0) {
            return false;
        }
        memory = memory.subspan(static_cast<std::size_t>(done));
        offset += static_cast<std::size_t>(done);
    }
    return true;
}

// Pages of .bss that were never touched are zero already, and copying them would commit them. This allocates
// nothing: the program's malloc may keep its state in the very pages that are being copied.
bool copy_touched_pages(const ImageRange& range, int file) {
    constexpr std::uint64_t present_or_swapped = std::uint64_t{3} << 62;
    const std::size_t page = page_size();
    const Descriptor page_map(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
    std::array<std::uint64_t, 2048> entries{};
    for (std::size_t offset = 0; offset < range.pages.size();) {
        const std::size_t count = std::min(entries.size(), (range.pages.size() - offset) / page);
        const std::size_t size = count * sizeof entries[0];
        const auto position =
            static_cast<off_t>(reinterpret_cast<std::uintptr_t>(&range.pages[offset]) / page * 8);
        if (pread(page_map.number(), entries.data(), size, position) != static_cast<ssize_t>(size)) {
            entries.fill(present_or_swapped);
        }
        for (std::size_t i = 0; i < count; ++i, offset += page) {
            const std::span<std::byte> one = range.pages.subspan(offset, page);
            const auto holds_it = [&](std::span<std::byte> pages) { return covers(pages, one.data()); };
            if (((entries[i] & present_or_swapped) != 0 ||
                 std::ranges::any_of(this_executable().from_file, holds_it)) &&
                !transfer(SYS_pwrite64, file, one, range.file_offset + offset)) {
                return false;
            }
        }
    }
    return true;
}

// A snapshot has the layout of the file.
void take_snapshot() {
    if (!shared) {
        return;
    }
    try {
        Mapping copy = Mapping::anonymous(this_executable().shared_size);
        if (file_is_open()) {
            for (off_t end = 0, begin = 0; (begin = lseek(shared.descriptor, end, SEEK_DATA)) >= 0;) {
                end = lseek(shared.descriptor, begin, SEEK_HOLE);
                const auto offset = static_cast<std::size_t>(begin);
                if (!transfer(SYS_pread64, shared.descriptor,
                              copy.bytes().subspan(offset, static_cast<std::size_t>(end - begin)), offset)) {
                    fail_with_errno("cannot read it");
                }
            }
        } else {
            for (const ImageRange& range : writable_ranges()) {
                std::memcpy(copy.data() + range.file_offset, range.pages.data(), range.pages.size());
            }
        }
        snapshot = copy.data();
        copy.release();
    } catch (const Error& error) {
        abort_job(fmt::format("fork needs a copy of the static data: {}", error.what()));
    }
}

void drop_snapshot() {
    if (snapshot != nullptr) {
        munmap(std::exchange(snapshot, nullptr), this_executable().shared_size);
    }
}

void adopt_snapshot() {
    if (snapshot == nullptr) {
        return;
    }
    for (const ImageRange& range : writable_ranges()) {
        // UCX replaces the C library's mremap with one that drops the new address.
        if (syscall(SYS_mremap, snapshot + range.file_offset, range.pages.size(), range.pages.size(),
                    MREMAP_MAYMOVE | MREMAP_FIXED, range.pages.data()) == -1) {
            _exit(127); // anything more could write to the parent's variables
        }
    }
    drop_snapshot();
    if (file_is_open()) {
        close(shared.descriptor);
    }
    shared = {};
}

void move_to_file() {
    // Registered before the program's own, so the snapshot is taken last and adopted first.
    [[maybe_unused]] static const int once = pthread_atfork(take_snapshot, drop_snapshot, adopt_snapshot);

    Descriptor file = create_memory_file("isoshmem-static-data");
    resize_memory_file(file, this_executable().shared_size);
    const BlockedSignals blocked; // a signal handler is one more writer
    // Relocated data never changes again, so local peers can read a copy of it.
    if (!std::ranges::all_of(ranges_up_to(ImageRange::Kind::relocated), [&](const ImageRange& range) {
            return copy_touched_pages(range, file.number());
        })) {
        return;
    }
    for (const ImageRange& range : writable_ranges()) {
        if (mmap(range.pages.data(), range.pages.size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                 file.number(), static_cast<off_t>(range.file_offset)) == MAP_FAILED) {
            if (&range == &writable_ranges().front()) {
                return;
            }
            abort_job("cannot share all of the static data. Set SHMEM_SHARE_STATIC_DATA=off.");
        }
    }
    shared = describe_file(file);
    file.release();
}

} // namespace

SharedFile share_static_data() noexcept {
    try {
        if (!shared && thread_count() == 1 && read_settings(std::getenv).share_static_data) {
            move_to_file();
        }
    } catch (const std::exception&) {
        return {}; // the agent will serve the static data instead
    }
    return shared && file_is_open() ? shared : SharedFile{};
}

} // namespace isoshmem
