// The groups behind the old collectives. Each is made when it is first used and then kept, so that these are
// as fast as a team's, and pSync is never touched.
#pragma once

#include "collectives/group.hpp"

#include <unordered_map>

namespace isoshmem {

class ActiveSets {
public:
    /// With `threads`, calls with different pSync arrays may overlap, so each array gets a group of its own.
    ActiveSets(const GroupResources& resources, std::uint64_t job, bool threads)
        : resources_(resources), job_(job), threads_(threads) {}

    /// Checks the arguments. Null for a PE that is not a member: old programs have all PEs call, and Open MPI
    /// lets them. The job gets a warning, or under the checker an error.
    Group* group_of(int start, int log_stride, int size, const long* sync);

    /// Collective, at the end of the job.
    void warn_if_nobody_has(Group& everyone) const;

private:
    Progression check(int start, int log_stride, int size) const;
    void note_non_member(Progression pes, int log_stride);
    Group& find_or_make(Progression pes, std::uint64_t key);

    GroupResources resources_;
    std::uint64_t job_;
    bool threads_;
    std::mutex mutex_;
    std::unordered_map<std::uint64_t, std::unique_ptr<Group>> groups_;

    // About this PE's first call as a non-member.
    std::string warning_;
    const char* warning_routine_ = nullptr;
    bool has_warned_ = false;

    // Spares a program that keeps to one set the look-up. Not used with threads.
    std::array<int, 3> last_arguments_{};
    Group* last_group_ = nullptr;
};

} // namespace isoshmem
