// What happens when a PE's process exits or forks.
#pragma once

namespace isoshmem {

void install_exit_and_fork_handlers();

} // namespace isoshmem
