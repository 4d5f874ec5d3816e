// A library that only the programs which read text need. It is loaded on first use, so that no link line
// names it.
#pragma once

#include <shmem/core/error.hpp>

#include <dlfcn.h>

namespace shmem::detail {

class loaded_library {
public:
    struct symbol {
        void* address;

        template <class Function>
        operator Function*() const {
            return reinterpret_cast<Function*>(address);
        }
    };

    /// The one in `folder`, against which this was built, or else the system's.
    loaded_library(const char* folder, const char* name)
        : handle_(dlopen(message(folder, "/", name).c_str(), RTLD_NOW)) {
        handle_ = handle_ != nullptr ? handle_ : dlopen(name, RTLD_NOW);
        if (handle_ == nullptr) {
            raise<error>("reading it needs ", name, ", which does not load: ", dlerror());
        }
    }

    symbol find(const char* name) const { return {dlsym(handle_, name)}; }

private:
    void* handle_;
};

} // namespace shmem::detail
