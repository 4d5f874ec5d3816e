#include "fabric/ofi/library.hpp"

#include "base/thread.hpp"

#include <array>

namespace isoshmem::ofi {

void* Library::load() {
    constexpr const char* name = "libfabric.so.1";
    // Some of the libraries that it needs take over the signals of a crash, which belong to the program.
    const BlockedSignals blocked;
    std::array<struct sigaction, SIGSYS + 1> actions{};
    for (int signal = 1; signal <= SIGSYS; ++signal) {
        sigaction(signal, nullptr, &actions.at(static_cast<std::size_t>(signal)));
    }
    // One that MPI has loaded, or the site's current module, or else the one that we were built against.
    void* library = dlopen(name, RTLD_NOW);
    if (library == nullptr) {
        library = dlopen(fmt::format("{}/{}", ISOSHMEM_LIBFABRIC_DIR, name).c_str(), RTLD_NOW);
    }
    if (library == nullptr) {
        fail("libfabric does not load: {}. Install libfabric 1.17 or later.", dlerror());
    }
    for (int signal = 1; signal <= SIGSYS; ++signal) {
        sigaction(signal, &actions.at(static_cast<std::size_t>(signal)), nullptr);
    }
    return library;
}

void check(long result, std::string_view action) {
    if (result < 0) {
        fail("libfabric cannot {}: {}. FI_LOG_LEVEL=warn says more.", action,
             library().error_text(static_cast<int>(-result)));
    }
}

} // namespace isoshmem::ofi
