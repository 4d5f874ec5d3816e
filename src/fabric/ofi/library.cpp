#include "fabric/ofi/library.hpp"

namespace isoshmem::ofi {

KeptSignals::KeptSignals() {
    for (int signal = 1; struct sigaction & action : actions_) {
        sigaction(signal++, nullptr, &action);
    }
}

KeptSignals::~KeptSignals() {
    for (int signal = 1; const struct sigaction& action : actions_) {
        sigaction(signal++, &action, nullptr);
    }
}

void* Library::load() {
    constexpr const char* name = "libfabric.so.1";
    const KeptSignals kept;
    // One that MPI has loaded, or the site's current module, or else the one that we were built against.
    void* library = dlopen(name, RTLD_NOW);
    if (library == nullptr) {
        library = dlopen(fmt::format("{}/{}", ISOSHMEM_LIBFABRIC_DIR, name).c_str(), RTLD_NOW);
    }
    if (library == nullptr) {
        fail("libfabric does not load: {}. Install libfabric 1.17 or later.", dlerror());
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
