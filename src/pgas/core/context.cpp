#include <shmem/core/context.hpp>

namespace shmem {

context::context(team members, long options) : team_(std::move(members)) {
    shmem_ctx_t handle = SHMEM_CTX_INVALID;
    if (shmem_team_create_ctx(team_.handle(), options, &handle) != 0) {
        detail::raise<error>("shmem::context: the library has no further context to give. Destroy "
                             "one, or raise the limit on open files.");
    }
    handle_.reset(handle);
}

auto context::operator=(context&& other) noexcept -> context& {
    std::swap(team_, other.team_);
    std::swap(handle_, other.handle_);
    return *this;
}

} // namespace shmem
