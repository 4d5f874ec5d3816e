#include "heap/memory_file.hpp"

#include "base/bytes.hpp"
#include "job/machine.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cerrno>

namespace isoshmem {
namespace {

std::string path_of(const SharedFile& shared) {
    return fmt::format("/proc/{}/fd/{}", shared.process, shared.descriptor);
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
    // Going past this limit raises a signal instead of giving an error.
    if (const auto limit = resource_limit(RLIMIT_FSIZE); limit && size > *limit) {
        fail("{} of shared memory exceed the limit on file size, {}. Raise it (ulimit -f).",
             format_size(size), format_size(*limit));
    }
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

} // namespace isoshmem
