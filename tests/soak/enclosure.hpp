// Surroundings of a job's own, in which anything that it leaves behind shows.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace isoshmem::test::soak {

/// Gives this process an empty /dev/shm and System V memory of its own. False if the system forbids it.
bool isolate_shared_memory();

/// Changes the calling process for good, so each run has a process to itself.
class Enclosure {
public:
    Enclosure();
    Enclosure(const Enclosure&) = delete;
    Enclosure& operator=(const Enclosure&) = delete;
    ~Enclosure();

    /// For the job's TMPDIR.
    const std::string& directory() const { return directory_; }

    /// Moves a process to a new memory cgroup below `parent`, where it can be charged `bytes` more. False if
    /// the process has ended.
    bool confine(pid_t pid, const std::filesystem::path& parent, std::size_t bytes);

    /// The processes, shared memory and files that remain of a job that has ended. Kills the processes.
    std::vector<std::string> collect_leftovers() const;

private:
    bool isolated_;
    std::string directory_;
    std::filesystem::path cgroup_;
};

} // namespace isoshmem::test::soak
