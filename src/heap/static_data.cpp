#include "heap/static_data.hpp"

#include "base/error.hpp"
#include "heap/executable.hpp"
#include "heap/mapping.hpp"
#include "job/machine.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

namespace isoshmem {
namespace {

// The file stays open for the life of the process. While `data` is empty, the static data is private.
constinit SharedFile shared;
constinit std::span<std::byte> data;

// Handed from the fork handler that runs before the fork to those that run after it, in the same thread.
constinit thread_local std::byte* snapshot = nullptr;

// Programs that close every descriptor take ours too.
bool file_is_open() {
    Descriptor file(shared.descriptor);
    const bool same = describe_file(file).inode == shared.inode;
    file.release();
    return same;
}

// Plain system calls, because sanitizers check the arguments of the wrappers and poison parts of the range.
bool transfer(long call, int file, std::byte* memory, std::size_t offset, std::size_t end) {
    while (offset < end) {
        const long done = syscall(call, file, memory + offset, end - offset, offset);
        if (done <= 0) {
            return false;
        }
        offset += static_cast<std::size_t>(done);
    }
    return true;
}

// Pages of .bss that were never touched are zero already, and copying them would commit them. This allocates
// nothing: the program's malloc may keep its state in the very pages that are being copied.
bool copy_touched_pages(const Executable& executable, int file) {
    constexpr std::uint64_t present_or_swapped = std::uint64_t{3} << 62;
    const std::size_t page = page_size();
    std::byte* const base = executable.writable.data();
    const Descriptor page_map(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
    bool copied = transfer(SYS_pwrite64, file, base, 0, executable.initialised);

    std::array<std::uint64_t, 2048> entries{};
    for (std::size_t offset = executable.initialised; copied && offset < executable.writable.size();) {
        const std::size_t count = std::min(entries.size(), (executable.writable.size() - offset) / page);
        const std::size_t size = count * sizeof entries[0];
        const auto position = static_cast<off_t>(reinterpret_cast<std::uintptr_t>(base + offset) / page * 8);
        if (pread(page_map.number(), entries.data(), size, position) != static_cast<ssize_t>(size)) {
            entries.fill(present_or_swapped);
        }
        for (std::size_t i = 0; i < count; ++i, offset += page) {
            if ((entries[i] & present_or_swapped) != 0) {
                copied = copied && transfer(SYS_pwrite64, file, base, offset, offset + page);
            }
        }
    }
    return copied;
}

void take_snapshot() {
    if (data.empty()) {
        return;
    }
    try {
        Mapping copy = Mapping::anonymous(data.size());
        if (file_is_open()) {
            for (off_t end = 0, begin = 0; (begin = lseek(shared.descriptor, end, SEEK_DATA)) >= 0;) {
                end = lseek(shared.descriptor, begin, SEEK_HOLE);
                if (!transfer(SYS_pread64, shared.descriptor, copy.data(), std::size_t(begin),
                              std::size_t(end))) {
                    fail_with_errno("cannot read it");
                }
            }
        } else {
            std::memcpy(copy.data(), data.data(), data.size());
        }
        snapshot = copy.data();
        copy.release();
    } catch (const Error& error) {
        abort_job(fmt::format("fork needs a copy of the static data: {}", error.what()));
    }
}

void drop_snapshot() {
    if (snapshot != nullptr) {
        munmap(std::exchange(snapshot, nullptr), data.size());
    }
}

void adopt_snapshot() {
    if (snapshot == nullptr) {
        return;
    }
    const int flags = MREMAP_MAYMOVE | MREMAP_FIXED;
    // UCX replaces the C library's mremap with one that drops the new address.
    if (syscall(SYS_mremap, std::exchange(snapshot, nullptr), data.size(), data.size(), flags, data.data()) ==
        -1) {
        _exit(127); // anything more could write to the parent's variables
    }
    if (file_is_open()) {
        close(shared.descriptor);
    }
    data = {};
}

void move_to_file() {
    // Registered before the program's own, so the snapshot is taken last and adopted first.
    [[maybe_unused]] static const int once = pthread_atfork(take_snapshot, drop_snapshot, adopt_snapshot);

    const Executable executable = inspect_executable();
    const std::span<std::byte> range = executable.writable;
    Descriptor file = create_memory_file("isoshmem-static-data");
    resize_memory_file(file, range.size());

    // A signal handler is one more writer.
    sigset_t all{};
    sigset_t before{};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (copy_touched_pages(executable, file.number()) &&
        mmap(range.data(), range.size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file.number(), 0) !=
            MAP_FAILED) {
        shared = describe_file(file);
        data = range;
        file.release();
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

} // namespace

SharedFile share_static_data() noexcept {
    try {
        if (data.empty() && thread_count() == 1) {
            move_to_file();
        }
    } catch (const std::exception&) {
        return {}; // the agent will serve the static data instead
    }
    return !data.empty() && file_is_open() ? shared : SharedFile{};
}

} // namespace isoshmem
