// Whether a job has met its fault as it should.
#pragma once

#include "harness/command.hpp"
#include "soak/trial.hpp"

namespace isoshmem::test::soak {

/// What was seen of one run.
struct Evidence {
    Outcome outcome;
    bool struck = false;                   ///< false if the target had ended before its moment
    std::chrono::milliseconds struck_at{}; ///< since the launch
    int joined_by_then = 0;                ///< the PEs that were known to have returned from shmem_init
    std::vector<std::string> leftovers;
};

/// How many PEs have announced the stage in this output.
int count_announcements(std::string_view output, Stage stage);

/// What is wrong with the run, or nothing.
std::optional<std::string> judge(const Trial& trial, const Evidence& evidence);

} // namespace isoshmem::test::soak
