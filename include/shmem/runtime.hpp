// Joins the job for the length of a scope.
#pragma once

#include "detail/core/session.hpp"

#include <cstdlib>

namespace shmem {

/// Initialises the library and finalizes it. Both are collective, and runtimes may nest.
///
/// While it exists, an exception that nothing catches ends the job with its message.
class runtime {
public:
    /// `thread_level` is a SHMEM_THREAD_ constant.
    explicit runtime(int thread_level = SHMEM_THREAD_SERIALIZED);

    /// It cannot be copied.
    ///@{
    runtime(const runtime&) = delete;
    runtime& operator=(const runtime&) = delete;
    ///@}

    /// After an exception the other PEs may never come to finalize. Then it is left to the process's exit,
    /// which ends the job if the status is not 0 or if others still wait for this PE.
    ~runtime();

    /// The level in force, which is that of the outermost init.
    int thread_level() const noexcept { return thread_level_; }

private:
    [[noreturn]] static void end_job() noexcept;

    int thread_level_ = SHMEM_THREAD_SINGLE;
    int exceptions_ = std::uncaught_exceptions();
    std::terminate_handler previous_handler_ = nullptr;
};

/// This PE's number in the world.
inline int my_pe() {
    return shmem_my_pe();
}

/// The number of PEs in the world.
inline int n_pes() {
    return shmem_n_pes();
}

} // namespace shmem
