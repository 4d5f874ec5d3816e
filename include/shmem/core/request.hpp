// An operation that advances while the program computes, and finer kinds of completion.
#pragma once

#include "../detail/core/session.hpp"

#include <utility>

namespace shmem {

/// Owns a non-blocking operation, whose buffers belong to it until test gives true or wait returns. The
/// destructor waits, so declare a request after its buffers.
class [[nodiscard]] request {
public:
    /// One that is complete.
    request() = default;

    /// Takes over a request of the C interface.
    explicit request(shmemx_req_h handle) : handle_(handle), started_in_(detail::session::current()) {}

    /// Leaves the other complete.
    request(request&& other) noexcept
        : handle_(std::exchange(other.handle_, SHMEMX_REQ_INVALID)), started_in_(other.started_in_) {}

    /// Waits for its own operation first.
    request& operator=(request&& other) noexcept;

    /// While an exception unwinds, the other members may never start the operation, and its buffers are
    /// about to go. So it then waits for five seconds at most, and after that ends the job.
    ~request();

    /// Whether the operation is complete. It does not wait.
    bool test() noexcept { return !is_active() || shmemx_req_test(&handle_) == 0; }

    /// Returns when it is complete.
    void wait() noexcept;

private:
    bool is_active() const noexcept { return handle_ != SHMEMX_REQ_INVALID && !started_in_.is_over(); }

    shmemx_req_h handle_ = SHMEMX_REQ_INVALID;
    detail::session started_in_;
    int exceptions_ = std::uncaught_exceptions();
};

/// A quiet for the operations that the context has issued so far. A shmem::context converts to `ctx`.
request quiet_nb(shmem_ctx_t ctx = SHMEM_CTX_DEFAULT);

/// Waits until the sources of the context's put_nbi calls may be used again. Their data need not have
/// arrived.
inline void local_complete(shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    shmemx_ctx_local_complete(ctx);
}

} // namespace shmem
