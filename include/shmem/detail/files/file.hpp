// A regular file that is read and written at offsets. Every failure is a file_error that names it.
#pragma once

#include "../../collectives/collectives.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

namespace shmem::detail {

class file {
public:
    /// `name` is what messages call it.
    file(const std::string& path, int flags, std::string name)
        : name_(std::move(name)), descriptor_(::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666)) {
        require(descriptor_ >= 0);
    }

    explicit file(const std::string& path) : file(path, O_RDONLY, path) {}

    file(const file&) = delete;
    file& operator=(const file&) = delete;
    ~file() { ::close(descriptor_); }

    template <class... Parts>
    [[noreturn]] void refuse(const Parts&... what) const {
        throw file_error(message(name_, ": ", what...));
    }

    std::uint64_t size() const {
        struct stat status{};
        require(::fstat(descriptor_, &status) == 0);
        if (!S_ISREG(status.st_mode)) {
            refuse("not a regular file, so PEs cannot read parts of it");
        }
        return static_cast<std::uint64_t>(status.st_size);
    }

    void read(void* dest, std::size_t count, std::uint64_t offset) const {
        transfer(::pread, static_cast<char*>(dest), count, offset);
    }
    void write(const void* source, std::size_t count, std::uint64_t offset) const {
        transfer(::pwrite, static_cast<const char*>(source), count, offset);
    }

    /// Returns when what was written is on the disk.
    void sync() const { require(::fsync(descriptor_) == 0); }

private:
    void require(bool succeeded) const {
        if (!succeeded) {
            refuse(std::generic_category().message(errno));
        }
    }

    void transfer(auto routine, auto* bytes, std::size_t count, std::uint64_t offset) const {
        for (std::size_t done = 0; done < count;) {
            const ssize_t moved =
                routine(descriptor_, bytes + done, count - done, static_cast<off_t>(offset + done));
            require(moved >= 0 || errno == EINTR);
            if (moved == 0) {
                refuse("the file has shrunk while it was in use");
            }
            done += static_cast<std::size_t>(std::max<ssize_t>(moved, 0));
        }
    }

    std::string name_;
    int descriptor_;
};

/// Runs `work`, and gives the message of what it throws, starting with a path. Empty if it succeeds.
std::string failure_of(const std::string& path, const auto& work) {
    try {
        work();
        return {};
    } catch (const file_error& failure) {
        return failure.what();
    } catch (const std::system_error& failure) {
        return message(path, ": ", failure.code().message());
    } catch (const std::exception& failure) {
        return message(path, ": ", failure.what());
    }
}

/// Collective. If any member has a failure, all throw the first.
inline void throw_first_failure(const team& members, const std::string& failure) {
    if (const std::string first = first_error(members, failure); !first.empty()) {
        throw file_error(first);
    }
}

} // namespace shmem::detail
