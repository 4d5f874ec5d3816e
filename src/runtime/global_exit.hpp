// shmem_global_exit. Every PE calls exit, which is the one way to have each language's runtime write out its
// files. When all have got to the end of that, or time is up, the caller has the launcher end the job.
#pragma once

#include "runtime/runtime.hpp"

namespace isoshmem {

[[noreturn]] void global_exit(int status);

/// At the end of init. If another PE calls global_exit, the calling thread is interrupted and calls exit.
void expect_global_exit(const Job& job);

/// For a thread that enters the library, or meets an error, during a global exit. If it is the one that
/// exits, it goes on with the next exit handler. Any other thread stops.
[[noreturn]] void join_global_exit();

/// The last step, after every exit handler and destructor.
[[noreturn]] void end_global_exit();

/// For any exit that skips the writing of a profile.
void mention_lost_profile();

} // namespace isoshmem
