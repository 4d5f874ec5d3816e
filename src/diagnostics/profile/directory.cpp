#include "diagnostics/profile/directory.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <random>
#include <set>
#include <thread>

namespace isoshmem::profile {

namespace fs = std::filesystem;

namespace {

/// Changes when a file is replaced or edited.
using Stamp = std::tuple<dev_t, ino_t, off_t, time_t, long>;

std::optional<Stamp> stamp_of(const fs::path& path) {
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) {
        return std::nullopt;
    }
    return Stamp{status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

// Those of an earlier finalize, which the next profile includes. Never destroyed, since it is needed at exit.
std::set<Stamp>& own_files() {
    static std::set<Stamp>& stamps = *new std::set<Stamp>;
    return stamps;
}

void move(const fs::path& from, const fs::path& to) {
    if (std::rename(from.c_str(), to.c_str()) != 0) {
        fail_with_errno(fmt::format("cannot move {} to {}", from.string(), to.string()));
    }
}

fs::path make_numbered_directory(const fs::path& parent) {
    for (int number = 1;; ++number) {
        fs::path path = parent / fmt::format("previous.{}", number);
        if (mkdir(path.c_str(), 0777) == 0) {
            return path;
        }
        if (errno != EEXIST) {
            fail_with_errno(fmt::format("cannot create {}", path.string()));
        }
    }
}

// Jobs that end together take turns. Some file systems have no locks, and no holder may stall this job.
Descriptor try_to_lock(const fs::path& path) {
    Descriptor directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    for (int tries = 0;
         tries < 500 && flock(directory.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++tries) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return directory;
}

} // namespace

Draft::Draft(const fs::path& directory, const char* name)
    : destination_(directory / name),
      path_(directory / fmt::format(".{}.{}.{:08x}", name, getpid(), std::random_device()())),
      stream_(std::fopen(path_.c_str(), "wxe"), std::fclose) {
    if (!stream_) {
        fail_to_write();
    }
}

Draft::~Draft() {
    unlink(path_.c_str());
}

void Draft::fail_to_write() const {
    fail_with_errno(fmt::format("cannot write {}", destination_.string()));
}

void Draft::write(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stream_.get()) != text.size()) {
        fail_to_write();
    }
}

// A network file system may report a full disk only now.
void Draft::close() {
    if (std::fclose(stream_.release()) != 0) {
        fail_to_write();
    }
}

Directory::Directory(const std::string& name) {
    std::error_code error;
    path_ = fs::absolute(name, error);
    try {
        if (!error) {
            fs::create_directories(path_, error);
        }
        if (error) {
            fail("cannot create the directory {}: {}.", name, error.message());
        }
        Draft probe(path_, page_name);
        probe.write("\n");
        probe.close();
    } catch (const Error& cause) {
        fail("{} Give --profile or SHMEM_PROFILE a directory that PE 0 can write to.", cause.what());
    }
}

std::optional<fs::path> Directory::make_room() const {
    std::optional<fs::path> previous;
    for (const char* const name : {page_name, json_name, trace_name}) {
        if (const std::optional<Stamp> stamp = stamp_of(path_ / name);
            stamp && !own_files().contains(*stamp)) {
            if (!previous) {
                previous = make_numbered_directory(path_);
            }
            move(path_ / name, *previous / name);
        }
    }
    return previous;
}

std::optional<fs::path> Directory::publish(std::span<Draft* const> drafts) const {
    for (Draft* const draft : drafts) {
        draft->close();
    }
    const Descriptor lock = try_to_lock(path_);
    std::optional<fs::path> previous = make_room();
    own_files().clear();
    for (const Draft* const draft : drafts) {
        move(draft->path_, draft->destination_);
        if (const std::optional<Stamp> stamp = stamp_of(draft->destination_)) {
            own_files().insert(*stamp);
        }
    }
    return previous;
}

} // namespace isoshmem::profile
