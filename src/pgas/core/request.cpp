#include <shmem/core/request.hpp>

#include <chrono>

namespace shmem {

auto request::operator=(request&& other) noexcept -> request& {
    wait();
    handle_ = std::exchange(other.handle_, SHMEMX_REQ_INVALID);
    started_in_ = other.started_in_;
    return *this;
}

request::~request() {
    if (std::uncaught_exceptions() == exceptions_) {
        wait();
        return;
    }
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
    while (!test()) {
        if (std::chrono::steady_clock::now() > deadline) {
            shmem::abort("an exception destroyed a shmem::request whose operation the other PEs did not "
                         "finish. Catch the exception inside the request's scope to see it.");
        }
    }
}

void request::wait() noexcept {
    if (is_active()) {
        shmemx_req_wait(&handle_);
    }
}

request quiet_nb(shmem_ctx_t ctx) {
    shmemx_req_h handle = SHMEMX_REQ_INVALID;
    shmemx_ctx_quiet_nb(ctx, &handle);
    return request(handle);
}

} // namespace shmem
