// An independent stream of operations.
#pragma once

#include "team.hpp"

namespace shmem {

/// Owns a context, and converts to its handle for shmem::put, shmem::get and the C interface. It numbers PEs
/// as its team does. Nothing about it is collective; the destructor completes its operations.
class context {
public:
    /// On the world. `options` are SHMEM_CTX_ flags. Throws shmem::error if the library
    /// refuses.
    explicit context(long options = 0) : context(team::world(), options) {}

    /// The same, on a team.
    explicit context(team members, long options = 0);

    /// Leaves the other with SHMEM_CTX_INVALID.
    context(context&&) noexcept = default;

    /// Swaps, so that the old context goes before its team.
    context& operator=(context&& other) noexcept;

    /// The handle, which stays this object's to destroy.
    ///@{
    shmem_ctx_t handle() const noexcept { return handle_.get(); }
    operator shmem_ctx_t() const noexcept { return handle(); }
    ///@}

    /// Order, and complete, the context's operations, as in C.
    ///@{
    void fence() const { shmem_ctx_fence(handle()); }
    void quiet() const { shmem_ctx_quiet(handle()); }
    ///@}

private:
    struct deleter {
        detail::session created_in;

        void operator()(shmem_ctx_t handle) const noexcept {
            if (!created_in.is_over()) {
                shmem_ctx_destroy(handle);
            }
        }
    };

    team team_;
    std::unique_ptr<isoshmem_ctx, deleter> handle_{nullptr, {detail::session::current()}};
};

} // namespace shmem
