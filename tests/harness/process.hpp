// What the kernel says about a process.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <string_view>

namespace isoshmem::test {

/// This process's resident memory, leaving out pages that it shares.
std::size_t private_resident_bytes();

/// The shared memory that this process has touched.
std::size_t shared_resident_bytes();

/// The processor time that all threads of this process have used.
std::chrono::nanoseconds cpu_time();

int thread_count();

/// Whether this process has mapped a file with `name` in its path.
bool has_mapped(std::string_view name);

/// Whether the kernel moves a memory file of the test's own to a huge page when it is asked to.
bool kernel_collapses_shared_memory();

/// Keeps every thread of another process stopped for the length of a scope.
class Stopped {
public:
    explicit Stopped(pid_t pid);
    Stopped(const Stopped&) = delete;
    Stopped& operator=(const Stopped&) = delete;
    ~Stopped();

private:
    pid_t pid_;
};

/// AddressSanitizer and ThreadSanitizer hold on to freed memory, so that its use cannot be measured.
#ifdef ISOSHMEM_SANITIZED
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

} // namespace isoshmem::test
