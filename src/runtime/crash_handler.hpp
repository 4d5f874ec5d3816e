// Shows the stack of a PE that crashes.
#pragma once

#include <cstdint>

namespace isoshmem {

/// For the signals of a crash that the program has left at their defaults. The process then dies of the
/// signal as it would have.
void show_stack_on_crash(int pe, std::uint64_t job_id);

/// For a thread that is about to end the process. It never returns if another has crashed.
void yield_to_crash();

} // namespace isoshmem
