// Functions of a library that is loaded only by the jobs that need it.
#pragma once

#include "base/error.hpp"

#include <dlfcn.h>

namespace isoshmem {

class SharedLibrary {
public:
    struct Symbol {
        void* address;

        template <class Function>
        operator Function*() const {
            return reinterpret_cast<Function*>(address);
        }
    };

    /// `handle` is from dlopen, and stays open. `wanted` names the library and its least version.
    SharedLibrary(void* handle, const char* wanted) : handle_(handle), wanted_(wanted) {}

    /// As if the library were linked, a definition in the program or in a preloaded tool comes first.
    Symbol find_interposable(const char* name) const {
        void* const address = dlsym(RTLD_DEFAULT, name);
        return address != nullptr ? Symbol{address} : find(name);
    }

    Symbol find(const char* name) const {
        void* const address = dlsym(handle_, name);
        if (address == nullptr) {
            fail("the library that was loaded lacks {}. Install {}.", name, wanted_);
        }
        return {address};
    }

private:
    void* handle_;
    const char* wanted_;
};

} // namespace isoshmem
