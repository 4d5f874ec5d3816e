// libfabric's few exported functions, loaded on first use, and owners for its objects.
#pragma once

#include "base/shared_library.hpp"
#include "base/thread.hpp"

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include <array>
#include <memory>

namespace isoshmem::ofi {

/// Providers start threads, and install handlers for signals that belong to the program. While this lives
/// they take no signal, and at its end the handlers are as they were.
class KeptSignals {
public:
    KeptSignals();
    KeptSignals(const KeptSignals&) = delete;
    KeptSignals& operator=(const KeptSignals&) = delete;
    ~KeptSignals();

private:
    BlockedSignals blocked_;
    std::array<struct sigaction, SIGSYS> actions_{};
};

class Library : SharedLibrary {
    static void* load();

public:
    Library() : SharedLibrary(load(), "libfabric 1.17 or later") {}

    decltype(&fi_version) version = find_interposable("fi_version");
    decltype(&fi_getinfo) get_info = find_interposable("fi_getinfo");
    decltype(&fi_dupinfo) copy_info = find_interposable("fi_dupinfo");
    decltype(&fi_freeinfo) free_info = find_interposable("fi_freeinfo");
    decltype(&fi_fabric) open_fabric = find_interposable("fi_fabric");
    decltype(&fi_strerror) error_text = find_interposable("fi_strerror");
};

/// Throws an Error if it does not load.
inline const Library& library() {
    static const Library loaded;
    return loaded;
}

struct Closer {
    void operator()(fi_info* info) const { library().free_info(info); }
    void operator()(auto* object) const { fi_close(&object->fid); }
};

template <class Object>
using Owned = std::unique_ptr<Object, Closer>;

/// Throws an Error if the result is negative.
void check(long result, std::string_view action);

/// `open` is one of libfabric's functions, with the address for the new object as its only argument.
template <class Object>
Owned<Object> open_object(std::string_view action, const auto& open) {
    Object* object = nullptr;
    check(open(&object), action);
    return Owned<Object>(object);
}

} // namespace isoshmem::ofi
