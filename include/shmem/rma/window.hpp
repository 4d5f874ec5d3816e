// Makes memory that the program already owns symmetric.
#pragma once

#include "../core/team.hpp"
#include "global_ptr.hpp"

namespace shmem {

/// While it exists, this PE's range stands for each member's in put, get and atomics. Addresses and lengths
/// may differ between members. Construction and destruction are collective, and the memory must outlive it.
template <transferable T>
class window {
public:
    /// On the world.
    explicit window(std::span<T> memory) : window(team::world(), memory) {}

    /// Throws shmem::error on every member if any member's range is refused.
    window(team members, std::span<T> memory) : team_(std::move(members)), memory_(memory) {
        shmemx_window_t handle = SHMEMX_WINDOW_INVALID;
        if (const int result =
                shmemx_window_create(team_.handle(), memory.data(), memory.size_bytes(), &handle)) {
            detail::raise<error>("shmem::window: ", shmemx_error_string(result));
        }
        handle_.reset(handle);
    }

    /// This PE's range.
    ///@{
    T* data() const noexcept { return memory_.data(); }
    std::size_t size() const noexcept { return memory_.size(); }
    T* begin() const noexcept { return data(); }
    T* end() const noexcept { return data() + size(); }
    ///@}

    /// The first element of a member's range. This PE's own range must not be empty.
    global_ptr<T> on(int pe) const { return {data(), team_.world_pe(pe)}; }

private:
    team team_;
    std::span<T> memory_;
    std::unique_ptr<isoshmem_window, detail::collective_deleter<shmemx_window_destroy>> handle_{nullptr, {}};
};

/// The element type follows from the range.
template <writable_buffer R>
window(R&&) -> window<std::ranges::range_value_t<R>>;
/// The same, on a team.
template <writable_buffer R>
window(team, R&&) -> window<std::ranges::range_value_t<R>>;

} // namespace shmem
