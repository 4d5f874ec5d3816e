// What happens when a PE's process exits or forks.
#pragma once

namespace isoshmem {

void install_exit_and_fork_handlers();

/// Runs the program's exit handlers, for a bounded time, and then ends the job.
[[noreturn]] void global_exit(int status);

/// The last step of that, for a thread that must not wait for anyone any more.
[[noreturn]] void end_global_exit();

} // namespace isoshmem
