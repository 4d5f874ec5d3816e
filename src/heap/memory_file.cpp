#include "heap/memory_file.hpp"

#include "base/bytes.hpp"
#include "heap/heap_size.hpp"
#include "job/machine.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

namespace isoshmem {
namespace {

std::string path_of(const SharedFile& shared) {
    return fmt::format("/proc/{}/fd/{}", shared.process, shared.descriptor);
}

// Going past this limit raises a signal instead of giving an error.
void require_allowed_size(std::size_t size) {
    if (const auto limit = resource_limit(RLIMIT_FSIZE); limit && size > *limit) {
        fail("{} of shared memory exceed the limit on file size, {}. Raise it (ulimit -f).",
             format_size(size), format_size(*limit));
    }
}

} // namespace

Descriptor create_memory_file(const char* name) {
    Descriptor moved = Descriptor(memfd_create(name, MFD_CLOEXEC)).above_standard_streams();
    if (!moved) {
        fail_with_errno("cannot create shared memory");
    }
    return moved;
}

void resize_memory_file(const Descriptor& file, std::size_t size) {
    require_allowed_size(size);
    if (ftruncate(file.number(), static_cast<off_t>(size)) != 0) {
        fail_with_errno(fmt::format("cannot size shared memory to {}", format_size(size)));
    }
}

SharedFile describe_file(const Descriptor& file) {
    struct stat status{};
    if (fstat(file.number(), &status) != 0) {
        return {};
    }
    return {getpid(), file.number(), status.st_ino};
}

bool leads_to_memory_file(const SharedFile& shared) {
    struct stat status{};
    return stat(path_of(shared).c_str(), &status) == 0 && status.st_ino == shared.inode &&
           status.st_nlink == 0;
}

Descriptor open_shared_file(const SharedFile& shared) {
    Descriptor file(open(path_of(shared).c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
    if (!file && errno == EMFILE) {
        fail_with_errno("cannot reach another PE of this node");
    }
    return file && describe_file(file).inode == shared.inode ? std::move(file) : Descriptor();
}

void SegmentFile::set_capacity(std::size_t capacity) {
    require_allowed_size(capacity);
    capacity_ = capacity;
}

std::size_t SegmentFile::committed() const {
    struct stat status{};
    return is_open() && fstat(file_.number(), &status) == 0
               ? static_cast<std::size_t>(status.st_blocks) * S_BLKSIZE
               : 0;
}

std::size_t SegmentFile::next_data(std::size_t offset) const {
    const off_t found = is_open() ? lseek(file_.number(), static_cast<off_t>(offset), SEEK_DATA) : -1;
    return found >= 0 ? static_cast<std::size_t>(found) : SIZE_MAX;
}

void SegmentFile::extend_to(std::size_t used) {
    if (used > size_) {
        const std::scoped_lock lock(growing_);
        fit_to(std::max<std::size_t>(used, size_));
    }
}

// The margin makes growth rare, and keeps a small overrun from being a bus error.
void SegmentFile::fit_to(std::size_t used) {
    require_open();
    const std::size_t size =
        std::clamp(round_up(used + used / 8 + mib, huge_page_size), least_size_, capacity_);
    resize_memory_file(file_, size);
    size_ = size;
}

void SegmentFile::purge(std::size_t offset, std::size_t size) const {
    require_open();
    if (fallocate(file_.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
                  static_cast<off_t>(size)) != 0) {
        fail_with_errno("cannot release heap pages");
    }
}

// The number could mean one of the program's files by now.
bool SegmentFile::is_open() const {
    return describe_file(file_).inode == shared_.inode;
}

void SegmentFile::require_open() const {
    if (!is_open()) {
        fail(
            "the program has closed descriptor {}, which holds symmetric memory. Close only descriptors that "
            "the program opened.",
            file_.number());
    }
}

} // namespace isoshmem
