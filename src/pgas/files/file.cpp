#include <shmem/detail/core/arithmetic.hpp>
#include <shmem/detail/core/distributed.hpp>
#include <shmem/detail/files/file.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>

namespace shmem::detail {
namespace {

/// A new file beside the one that it will replace. It is removed unless it is committed.
class draft {
public:
    explicit draft(const std::string& path)
        : name_(path), target_(std::filesystem::weakly_canonical(std::filesystem::absolute(path))) {
        const std::filesystem::file_status old = std::filesystem::status(target_);
        if (exists(old) && !is_regular_file(old)) {
            raise<file_error>(path.c_str(), ": not a regular file, so it cannot be replaced");
        }
        const auto now =
            static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
        path_ = target_.parent_path() / message(".isoshmem-", mix(now + fresh_id()), ".tmp");
        const file created(path_, O_WRONLY | O_CREAT | O_EXCL, name_);
        if (exists(old)) {
            std::error_code unsupported; // by some file systems
            permissions(path_, old.permissions() | std::filesystem::perms::owner_write, unsupported);
        }
    }

    draft(const draft&) = delete;
    draft& operator=(const draft&) = delete;
    ~draft() { ::unlink(path_.c_str()); }

    const std::string& path() const noexcept { return path_.native(); }

    void commit() const {
        std::filesystem::rename(path_, target_);
        file(target_.parent_path(), O_RDONLY, name_).sync();
    }

private:
    std::string name_;
    std::filesystem::path target_;
    std::filesystem::path path_;
};

} // namespace

file::file(const std::string& path, int flags, std::string name)
    : name_(std::move(name)), descriptor_(::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666)) {
    require(descriptor_ >= 0);
}

file::file(const std::string& path) : file(path, O_RDONLY, path) {}

file::~file() {
    ::close(descriptor_);
}

void file::require(bool succeeded) const {
    if (!succeeded) {
        refuse(std::generic_category().message(errno));
    }
}

void file::transfer(auto routine, auto* bytes, std::size_t count, std::uint64_t offset) const {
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

std::uint64_t file::size() const {
    struct stat status{};
    require(::fstat(descriptor_, &status) == 0);
    if (!S_ISREG(status.st_mode)) {
        refuse("not a regular file, so PEs cannot read parts of it");
    }
    return static_cast<std::uint64_t>(status.st_size);
}

void file::read(void* dest, std::size_t count, std::uint64_t offset) const {
    transfer(::pread, static_cast<char*>(dest), count, offset);
}

void file::write(const void* source, std::size_t count, std::uint64_t offset) const {
    transfer(::pwrite, static_cast<const char*>(source), count, offset);
}

void file::sync() const {
    require(::fsync(descriptor_) == 0);
}

std::string failure_of(const std::string& path, const std::function<void()>& work) {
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

void throw_first_failure(const team& members, const std::string& failure) {
    if (const std::string first = first_error(members, failure); !first.empty()) {
        throw file_error(first);
    }
}

void replace_file(const team& members, const std::string& path, const std::function<void(const file&)>& write,
                  const std::function<void(const file*)>& finish) {
    std::optional<draft> new_file;
    throw_first_failure(members,
                        members.my_pe() != 0 ? "" : failure_of(path, [&] { new_file.emplace(path); }));
    const std::string temporary = first_error(members, new_file ? new_file->path() : ""); // member 0's

    std::optional<file> out;
    std::string failure = first_error(
        members, failure_of(path, [&] {
            write(out.emplace(temporary, O_WRONLY, message(path, ", as PE ", shmem_my_pe(), " sees it")));
            out->sync();
        }));
    if (failure.empty()) {
        failure = failure_of(path, [&] {
            if (finish) {
                finish(new_file && out ? &*out : nullptr);
            }
            if (new_file && out) {
                out->sync();
                new_file->commit();
            }
        });
    }
    new_file.reset();
    throw_first_failure(members, failure);
}

} // namespace shmem::detail
