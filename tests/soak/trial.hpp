// One run of the soak as a plan: which job meets with which fault, and when.
#pragma once

#include "harness/layout.hpp"
#include "soak/stages.hpp"

#include <chrono>
#include <cstdint>
#include <optional>

namespace isoshmem::test::soak {

enum class Fault {
    kill_pe,
    stop_pe,
    kill_launcher, ///< in half of the runs, after it has been stopped for a while
    pause,         ///< a PE or the launcher is stopped, and continued
    descriptors,
    address_space,
    memory,
};

inline constexpr std::array fault_names{"kill PE",     "stop PE",       "kill launcher", "pause",
                                        "descriptors", "address space", "memory"};
inline constexpr std::array route_names{"direct", "am", "rma"};

enum class Target {
    pe,
    oshrun,
    supervisor,
    job, ///< every process, by a limit that oshrun inherits
};

struct Trial {
    std::uint64_t seed = 0;
    std::size_t route = 0; ///< an index of route_names
    Layout layout;
    Fault fault = Fault::kill_pe;
    Target target = Target::pe;
    int pe = 0;
    int signal = 0;

    // The fault comes `delay` after this many PEs have announced the stage.
    Stage stage = Stage::launch;
    int announcements = 0;
    std::chrono::microseconds delay{};

    std::chrono::milliseconds pause{};
    /// What a shortage leaves: descriptors or bytes beyond those in use, or in all for Target::job.
    std::size_t allowance = 0;
    bool by_cgroup = false; ///< memory runs short in a cgroup, and not by RLIMIT_DATA

    std::optional<std::chrono::seconds> timeout;      ///< oshrun's --timeout
    std::optional<std::chrono::seconds> peer_timeout; ///< SHMEM_PEER_TIMEOUT

    /// Everything follows from the seed. Consecutive seeds go through every fault on every route.
    static Trial from(std::uint64_t seed, bool has_cgroup);

    bool is_shortage() const { return fault >= Fault::descriptors; }
    std::string describe() const;
};

} // namespace isoshmem::test::soak
