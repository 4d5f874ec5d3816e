// Tells a destructor whether it may still call the library, and whether it may wait for other PEs.
#pragma once

#include "../../core/error.hpp"

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

namespace shmem::detail {

bool is_initialized() noexcept;

/// The time from one outermost init to its finalize. Handles and memory of a session that is over are gone,
/// even if the library has been initialised again.
///
/// A session is recognised by a stamp in a local block, which does not survive finalize.
class session {
public:
    /// One that is over.
    constexpr session() = default;

    [[gnu::cold]] static session current();

    bool is_over() const noexcept;

    /// A word that other PEs can reach for as long as the session lasts. It is for retired_blocks.
    std::uint64_t* released_blocks() const noexcept { return mark_ + 1; }

private:
    std::uint64_t* mark_ = nullptr;
    std::uint64_t stamp_ = 0;
};

/// Set once an exception has destroyed an object that PEs share. It may have been thrown on this PE alone,
/// and then the others wait for it in a call that it will never make.
inline constinit std::atomic<bool> may_be_out_of_step = false;

/// The life of an object that PEs share.
class lifetime {
public:
    /// For the destructor, which must note an exception even if it has no use for the result.
    /// True if the library is still there, and no exception is destroying the object.
    bool ends_in_step() const noexcept;

private:
    session session_ = session::current();
    int exceptions_ = std::uncaught_exceptions();
};

/// A deleter for std::unique_ptr that calls a collective routine of the C interface. If it may not,
/// finalize reclaims the resource.
template <auto destroy>
struct collective_deleter {
    lifetime life;

    void operator()(auto* handle) const noexcept {
        if (life.ends_in_step()) {
            destroy(handle);
        }
    }
};

} // namespace shmem::detail
