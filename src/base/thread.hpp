// Threads of the library's own.
#pragma once

#include <functional>
#include <string_view>
#include <thread>

namespace isoshmem {

/// The thread takes none of the program's signals, and an exception in it ends the job.
std::thread start_thread(const char* name, std::function<void()> body);

/// How many of those are running.
int own_thread_count();

/// The name of each begins with this.
constexpr std::string_view thread_name_prefix = "isoshmem-";

} // namespace isoshmem
