// Sparse memory with no name in any file system, which other processes of the same user can open. It is not
// charged to /dev/shm, and it goes when its last user does.
#pragma once

#include "base/descriptor.hpp"

#include <atomic>
#include <cstdint>
#include <mutex>

namespace isoshmem {

/// Tells another process where to find a memory file, or a pipe.
struct SharedFile {
    std::int32_t process = 0;
    std::int32_t descriptor = -1;
    std::uint64_t inode = 0;

    explicit operator bool() const { return descriptor >= 0; }
};

Descriptor create_memory_file(const char* name);

void resize_memory_file(const Descriptor& file, std::size_t size);

SharedFile describe_file(const Descriptor& file);

/// With /proc of another PID namespace such a path could lead anywhere, so ask this before trusting any.
bool leads_to_memory_file(const SharedFile& shared);

/// Empty if the kernel does not let this process at it, or the descriptor has come to mean another file.
Descriptor open_shared_file(const SharedFile& shared);

/// The memory file behind a segment. All of the segment is mapped, but the file is only a little longer than
/// the part in use. So whatever commits every mapped page, as mlockall does, commits no more than that.
class SegmentFile {
public:
    explicit SegmentFile(const char* name) : file_(create_memory_file(name)), shared_(describe_file(file_)) {}

    const Descriptor& descriptor() const { return file_; }
    const SharedFile& shared() const { return shared_; }

    /// Throws an Error if no file may grow so long.
    void set_capacity(std::size_t capacity);
    std::size_t capacity() const { return capacity_; }

    std::size_t size() const { return size_; }

    /// The bytes that have pages.
    std::size_t committed() const;

    /// The first offset from this one on that has a page, or SIZE_MAX.
    std::size_t next_data(std::size_t offset) const;

    /// Thread-safe.
    void extend_to(std::size_t used);

    /// May shorten the file too.
    void fit_to(std::size_t used);

    /// Gives the file its whole capacity, for good.
    void extend_fully() {
        least_size_ = capacity_;
        fit_to(0);
    }

    /// Zeroes a range, and gives its whole pages back to the system. Never for memory that a NIC knows.
    void purge(std::size_t offset, std::size_t size) const;

private:
    bool is_open() const;
    void require_open() const;

    Descriptor file_;
    SharedFile shared_;
    std::size_t capacity_ = 0;
    std::size_t least_size_ = 0;
    std::atomic<std::size_t> size_ = 0;
    std::mutex growing_;
};

} // namespace isoshmem
