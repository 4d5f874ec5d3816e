#include "device/cuda.hpp"

namespace isoshmem::cuda {

void* Driver::load() {
    void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    if (library == nullptr) {
        fail("the CUDA driver does not load ({})", dlerror());
    }
    return library;
}

const char* describe(Result result) {
    const char* text = nullptr;
    return driver().error_string(result, &text) == Result::success ? text : "an unknown error";
}

void check(Result result, const char* action) {
    if (result != Result::success) {
        fail("CUDA cannot {} ({})", action, describe(result));
    }
}

} // namespace isoshmem::cuda
