#include <shmem/detail/core/session.hpp>

#include <chrono>

namespace shmem::detail {

bool is_initialized() noexcept {
    int initialized = 0;
    shmem_query_initialized(&initialized);
    return initialized != 0;
}

auto session::current() -> session {
    static constinit std::mutex mutex;
    static constinit session latest;
    const std::scoped_lock lock(mutex);
    if (latest.is_over()) {
        if (!is_initialized()) {
            raise<std::logic_error>("the library is not initialised. Construct a shmem::runtime first.");
        }
        auto* const mark = static_cast<std::uint64_t*>(shmemx_malloc_local(2 * sizeof(std::uint64_t)));
        if (mark == nullptr) {
            raise<out_of_memory>("there is no local memory at all.");
        }
        const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
        latest.stamp_ = *mark = ~static_cast<std::uint64_t>(now);
        mark[1] = 0;
        latest.mark_ = mark;
    }
    return latest;
}

bool session::is_over() const noexcept {
    return mark_ == nullptr || !is_initialized() || shmemx_offset_of(mark_) == 0 || *mark_ != stamp_;
}

bool lifetime::ends_in_step() const noexcept {
    if (session_.is_over()) {
        return false;
    }
    if (std::uncaught_exceptions() > exceptions_) {
        may_be_out_of_step = true;
        return false;
    }
    return true;
}

} // namespace shmem::detail
