#include "fabric/ucx/library.hpp"

#include "base/thread.hpp"

#include <sys/utsname.h>

#include <climits>
#include <cstdlib>
#include <cstring>

namespace isoshmem {
namespace {

// UCX keeps the name, up to its first dot, in a buffer with no room for the final null, and aborts as it
// loads.
void refuse_longest_host_name() {
    utsname names{};
    uname(&names);
    if (std::strcspn(names.nodename, ".") >= HOST_NAME_MAX) {
        fail("this job needs the network, but UCX cannot start on a host whose name has {} characters and no "
             "dot "
             "({}). Give the host or container a shorter name.",
             HOST_NAME_MAX, std::string(names.nodename));
    }
}

void* open_library() {
    constexpr const char* name = "libucp.so.0";
    if (void* const already = dlopen(name, RTLD_NOW | RTLD_NOLOAD)) {
        return already;
    }
    refuse_longest_host_name();
    const BlockedSignals blocked; // some of its modules start threads
    // The UCX that we were built against, or else whichever the system has.
    void* library = dlopen(fmt::format("{}/{}", ISOSHMEM_UCX_LIBRARY_DIR, name).c_str(), RTLD_NOW);
    if (library == nullptr) {
        library = dlopen(name, RTLD_NOW);
    }
    if (library == nullptr) {
        fail("this job needs the network, but UCX does not load: {}. Install UCX 1.13 or later.", dlerror());
    }
    // Loading it has taken over SIGSEGV, SIGHUP and others, which belong to the program.
    void* const restore = dlsym(library, "ucs_debug_disable_signals");
    if (restore != nullptr && std::getenv("UCX_HANDLE_ERRORS") == nullptr) {
        reinterpret_cast<void (*)()>(restore)();
    }
    return library;
}

} // namespace

void* Ucx::load() {
    void* const library = open_library();
    watch_ucx_log(library);
    return library;
}

std::string printed_by(const std::function<void(FILE*)>& print) {
    char* buffer = nullptr;
    std::size_t size = 0;
    FILE* const stream = open_memstream(&buffer, &size);
    if (stream == nullptr) {
        fail_with_errno("open_memstream");
    }
    print(stream);
    std::fclose(stream);
    const std::unique_ptr<char, decltype(&std::free)> owner(buffer, std::free);
    return {buffer, size};
}

} // namespace isoshmem
