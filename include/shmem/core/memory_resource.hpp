// Local allocation for the standard containers.
#pragma once

#include "../detail/core/session.hpp"

#include <algorithm>
#include <memory_resource>

namespace shmem {

/// Memory that this PE allocates alone and that others reach through a global_ptr. Thread-safe. Blocks last
/// until finalize, and freeing one later is harmless. Allocation throws out_of_memory if there is no room.
class local_memory_resource final : public std::pmr::memory_resource {
public:
    /// Whether finalize has ended the resource.
    bool expired() const noexcept { return session_.is_over(); }

private:
    void* do_allocate(std::size_t size, std::size_t alignment) override {
        if (expired()) {
            detail::raise<std::logic_error>("shmem::local_memory_resource: used after its finalize.");
        }
        void* const block = shmemx_align_local(alignment, std::max(size, std::size_t{1}));
        if (block == nullptr) {
            detail::raise<out_of_memory>("shmem::local_memory_resource: no room for ", size, " bytes.");
        }
        return block;
    }

    void do_deallocate(void* block, std::size_t, std::size_t) override {
        if (!expired()) {
            shmemx_free_local(block);
        }
    }

    bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override {
        const auto* const local = dynamic_cast<const local_memory_resource*>(&other);
        return local == this || (local != nullptr && !expired() && !local->expired());
    }

    detail::session session_ = detail::session::current();
};

/// A resource that is never destroyed: `std::pmr::vector<int> v(shmem::local_memory())`.
inline std::pmr::memory_resource* local_memory() {
    struct node {
        local_memory_resource resource;
        node* earlier; // containers from before a finalize may still point to theirs
    };
    static constinit std::mutex mutex;
    static constinit node* latest = nullptr;
    const std::scoped_lock lock(mutex);
    if (latest == nullptr || latest->resource.expired()) {
        latest = new node{{}, latest};
    }
    return &latest->resource;
}

} // namespace shmem
