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

    /// Checks the arguments.
    Group& group_of(int start, int log_stride, int size, const long* sync);

private:
    Progression check(int start, int log_stride, int size) const;
    Group& find_or_make(Progression pes, std::uint64_t key);

    GroupResources resources_;
    std::uint64_t job_;
    bool threads_;
    std::mutex mutex_;
    std::unordered_map<std::uint64_t, std::unique_ptr<Group>> groups_;

    // Spares a program that keeps to one set the look-up. Not used with threads.
    std::array<int, 3> last_arguments_{};
    Group* last_group_ = nullptr;
};

} // namespace isoshmem
