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
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace isoshmem {
namespace {

// The file stays open for the life of the process. While there is none, the static data is private.
constinit SharedFile shared;
constinit bool stays_private = false;
constinit std::atomic<StaticDataUsers> static_data_users = StaticDataUsers::none;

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

// Through the kernel for the same reason, and so that a guard page is skipped.
bool copy_own_memory(std::byte* dest, std::span<std::byte> page) {
    const iovec to{dest, page.size()};
    const iovec from{page.data(), page.size()};
    if (syscall(SYS_process_vm_readv, getpid(), &to, 1, &from, 1, 0) < 0 && errno != EFAULT) {
        std::memcpy(dest, page.data(), page.size()); // a sandbox forbids the call
    }
    return true;
}

// Pages of .bss that were never touched are zero already, and copying them would commit them. This allocates
// nothing: the program's malloc may keep its state in the very pages that are being copied.
bool copy_touched_pages(const ImageRange& range, const auto& copy) {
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
            const auto holds_it = [&](const ImageExtent& extent) { return covers(extent.pages, one.data()); };
            if (((entries[i] & present_or_swapped) != 0 ||
                 std::ranges::any_of(this_executable().from_file, holds_it)) &&
                !copy(one, range.file_offset + offset)) {
                return false;
            }
        }
    }
    return true;
}

// A snapshot has the layout of the file. Private static data needs one only if a NIC has registered it:
// before Linux 5.12, the verbs library keeps registered pages out of a child.
void take_snapshot() {
    if (!shared && static_data_users != StaticDataUsers::nic) {
        return;
    }
    try {
        Mapping copy = Mapping::anonymous(this_executable().shared_size);
        if (!shared) {
            for (const ImageRange& range : writable_ranges()) {
                copy_touched_pages(range, [&](std::span<std::byte> page, std::size_t offset) {
                    return copy_own_memory(copy.data() + offset, page);
                });
            }
        } else if (file_is_open()) {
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
        for (const ImageRange& range : shared ? writable_ranges() : std::span<const ImageRange>()) {
            madvise(range.pages.data(), range.pages.size(),
                    MADV_DOFORK); // for the child to see their protections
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

void adopt_pages(std::span<std::byte> pages, std::size_t file_offset, int protection) {
    // UCX replaces the C library's mremap with one that drops the new address.
    if (syscall(SYS_mremap, snapshot + file_offset, pages.size(), pages.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
                pages.data()) == -1) {
        _exit(127); // anything more could write to the parent's variables
    }
    syscall(SYS_mprotect, pages.data(), pages.size(), protection);
}

// Goes by the kernel's list, so that what the program has done with mprotect and munmap holds in the child.
// It allocates nothing, since malloc may still be locked for the fork.
bool adopt_mappings_of_file() {
    const Descriptor maps(open("/proc/self/maps", O_RDONLY | O_CLOEXEC));
    std::array<char, 4096> block{};
    std::array<char, 128> line{};
    std::size_t length = 0;
    for (ssize_t count = 0; (count = read(maps.number(), block.data(), block.size())) > 0;) {
        for (const char letter : std::span(block).first(std::size_t(count))) {
            if (letter != '\n') {
                line.at(std::min(length++, line.size() - 2)) = letter;
                continue;
            }
            line.at(std::min(std::exchange(length, 0), line.size() - 1)) = '\0';
            void* begin = nullptr;
            void* end = nullptr;
            std::array<char, 4> rights{};
            std::size_t offset = 0;
            unsigned long inode = 0;
            if (std::sscanf(line.data(), "%p-%p %4c %zx %*s %lu", &begin, &end, rights.data(), &offset,
                            &inode) == 5 &&
                inode == shared.inode && rights[3] == 's' && this_executable().range_at(begin) != nullptr) {
                adopt_pages({static_cast<std::byte*>(begin), static_cast<std::byte*>(end)}, offset,
                            (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0) |
                                (rights[2] == 'x' ? PROT_EXEC : 0));
            }
        }
    }
    return static_cast<bool>(maps);
}

void adopt_snapshot() {
    static_data_users = StaticDataUsers::none;
    if (snapshot == nullptr) {
        return;
    }
    if (!shared || !adopt_mappings_of_file()) {
        for (const ImageRange& range : writable_ranges()) {
            adopt_pages(range.pages, range.file_offset, PROT_READ | PROT_WRITE);
        }
    }
    drop_snapshot();
    if (shared && file_is_open()) {
        close(shared.descriptor);
    }
    shared = {};
}

std::span<std::byte> intersection(std::span<std::byte> one, std::span<std::byte> other) {
    if (!overlap(one, other)) {
        return {};
    }
    return {std::max(one.data(), other.data()),
            std::min(one.data() + one.size(), other.data() + other.size())};
}

// Writes to the file, since the pages may be protected. `source` is the executable, or -1 for zeros.
bool fill_file(std::size_t offset, std::size_t size, int source = -1, std::size_t source_offset = 0) {
    for (std::size_t done = 0; done < size;) {
        std::array<std::byte, 4096> block{};
        if ((source >= 0 && pread(source, block.data(), block.size(), off_t(source_offset + done)) < 0) ||
            !transfer(SYS_pwrite64, shared.descriptor, block, offset + done)) {
            return false;
        }
        done += block.size();
    }
    return true;
}

bool reset_part(const ImageRange& range, std::span<std::byte> part, Contents contents) {
    const auto offset_of = [&](std::span<std::byte> pages) {
        return range.file_offset + offset_in(range.pages, pages.data());
    };
    if (static_data_users == StaticDataUsers::nic
            ? !fill_file(offset_of(part), part.size())
            : fallocate(shared.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, off_t(offset_of(part)),
                        off_t(part.size())) != 0) {
        return false;
    }
    return contents == Contents::zeros ||
           std::ranges::all_of(this_executable().from_file, [&](const ImageExtent& extent) {
               const std::span<std::byte> pages = intersection(extent.pages, part);
               if (pages.empty()) {
                   return true;
               }
               // Where the loader was run as a command, it is the process's executable.
               const Descriptor source(
                   open(getauxval(AT_BASE) != 0 ? "/proc/self/exe" : program_invocation_name,
                        O_RDONLY | O_CLOEXEC));
               return source && fill_file(offset_of(pages), pages.size(), source.number(),
                                          extent.offset + offset_in(extent.pages, pages.data()));
           });
}

void move_to_file() {
    Descriptor file = create_memory_file("isoshmem-static-data");
    resize_memory_file(file, this_executable().shared_size);
    const BlockedSignals blocked; // a signal handler is one more writer
    // Relocated data never changes again, so local peers can read a copy of it.
    if (!std::ranges::all_of(ranges_up_to(ImageRange::Kind::relocated), [&](const ImageRange& range) {
            return copy_touched_pages(range, [&](std::span<std::byte> page, std::size_t offset) {
                return transfer(SYS_pwrite64, file.number(), page, offset);
            });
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
    // Registered before the program's own, so the snapshot is taken last and adopted first.
    [[maybe_unused]] static const int once = pthread_atfork(take_snapshot, drop_snapshot, adopt_snapshot);
    try {
        if (!shared && !stays_private && thread_count() == 1 &&
            read_settings(std::getenv).share_static_data) {
            move_to_file();
        }
    } catch (const std::exception&) {
        return {}; // the agent will serve the static data instead
    }
    return shared && file_is_open() ? shared : SharedFile{};
}

void note_static_data_users(StaticDataUsers users) {
    static_data_users = users;
}

bool overlaps_shared_static_data(std::span<const std::byte> pages) {
    return shared && std::ranges::any_of(writable_ranges(), [&](const ImageRange& range) {
               return overlap(range.pages, pages);
           });
}

bool reset_static_data(std::span<std::byte> pages, Contents contents) {
    if (!file_is_open()) {
        errno = EBADF;
        return false;
    }
    return std::ranges::all_of(writable_ranges(), [&](const ImageRange& range) {
        const std::span<std::byte> part = intersection(range.pages, pages);
        return part.empty() || reset_part(range, part, contents);
    });
}

void stop_sharing_static_data() {
    if (static_data_users != StaticDataUsers::none || thread_count() != 1) {
        abort_job("mmap over a global would hide it from the other PEs. Map it before shmem_init and before "
                  "any thread starts, or set SHMEM_SHARE_STATIC_DATA=off.");
    }
    const BlockedSignals blocked;
    take_snapshot();
    adopt_snapshot();
    stays_private = true;
}

pid_t fork_with_private_static_data(const std::function<pid_t()>& fork) {
    take_snapshot();
    const pid_t child = fork();
    child == 0 ? adopt_snapshot() : drop_snapshot();
    return child;
}

} // namespace isoshmem
