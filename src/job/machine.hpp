// What the operating system says about this machine and this process.
#pragma once

#include <sys/types.h>

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

namespace isoshmem {

using CpuSet = std::bitset<1024>;

/// Equal for processes that compete for the same cores and memory.
std::uint64_t machine_key();

/// Equal for processes of one machine that share a loopback interface.
std::uint64_t loopback_key();

/// Equal for processes of one host that should be able to open each other's descriptors.
std::uint64_t sharing_key();

/// The machine's memory, or the control group's limit if that is lower.
std::size_t usable_memory();

/// The soft limit on a resource of getrlimit, if there is one.
std::optional<std::size_t> resource_limit(int resource);

/// How much memory this process may lock or have a NIC pin.
std::size_t lockable_memory();

/// Whether a user namespace gives this process another user ID than it has outside.
bool user_id_is_mapped();

/// The CPUs on which a process may run; 0 stands for the calling thread.
CpuSet cpus_of(pid_t process);

/// Whether OpenMP is set to bind its threads. The calling thread's CPUs may then be only part of the PE's,
/// since GCC's runtime binds the first thread as it loads.
bool openmp_binds_threads();

/// 0 if that cannot be found out.
int thread_count();

/// Empty if /proc cannot be read.
std::set<pid_t> thread_ids();

std::string thread_name(pid_t thread);

/// Whether a thread blocks SIGUSR1, as one does that was started under BlockedSignals.
bool blocks_signals(pid_t thread);

/// Whether a thread is blocked with no time limit on a mutex, a condition variable or a join.
bool is_parked(pid_t thread);

/// Whether the process has a child, or handles a signal that a timer or another process may send.
bool may_be_woken_from_outside();

/// Whether this process has more than about half of the files open that it may.
bool descriptors_run_short();

} // namespace isoshmem
