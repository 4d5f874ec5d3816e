// Threads of the library's own.
#pragma once

#include <functional>
#include <thread>

namespace isoshmem {

/// The thread takes none of the program's signals, and an exception in it ends the job.
std::thread start_thread(const char* name, std::function<void()> body);

} // namespace isoshmem
