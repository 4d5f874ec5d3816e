#include "oshrun/local/process_tree.hpp"

#include "oshrun/descriptor.hpp"

#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <map>
#include <optional>
#include <sstream>
#include <thread>

namespace isoshmem::oshrun {
namespace {

namespace fs = std::filesystem;

struct ProcessStatus {
    pid_t parent = 0;
    unsigned flags = 0;
    std::uint64_t blocked = 0; ///< masks of signals
    std::uint64_t ignored = 0;
    std::uint64_t caught = 0;
};

bool proc_shows_our_namespace() {
    std::error_code ignored;
    return fs::read_symlink("/proc/self", ignored) == std::to_string(getpid());
}

std::optional<ProcessStatus> status_of(pid_t pid) {
    const Descriptor file(open(fmt::format("/proc/{}/stat", pid).c_str(), O_RDONLY | O_CLOEXEC));
    char text[1024] = {};
    if (!file || read(file.number(), text, sizeof text - 1) <= 0) {
        return std::nullopt;
    }
    // The name may hold anything. After it come state, parent, group, session, terminal, its group and flags.
    const char* name_end = std::strrchr(text, ')');
    std::istringstream fields(name_end != nullptr ? name_end + 1 : "");
    ProcessStatus status;
    std::string skipped;
    fields >> skipped >> status.parent >> skipped >> skipped >> skipped >> skipped >> status.flags;
    for (int field = 10; field < 32; ++field) { // numbered as in proc(5)
        fields >> skipped;
    }
    fields >> status.blocked >> status.ignored >> status.caught;
    return fields ? std::optional(status) : std::nullopt;
}

// An older segment is that of an earlier process with the same number.
const std::time_t start_time = std::time(nullptr);

void remove_private_segments_of(pid_t creator) {
    shm_info all{};
    const int last_index = shmctl(0, SHM_INFO, reinterpret_cast<shmid_ds*>(&all));
    for (int index = 0; index <= last_index; ++index) {
        shmid_ds segment{};
        const int id = shmctl(index, SHM_STAT, &segment);
        if (id >= 0 && segment.shm_cpid == creator && segment.shm_ctime >= start_time &&
            segment.shm_perm.__key == IPC_PRIVATE && segment.shm_nattch == 0) {
            shmctl(id, IPC_RMID, nullptr);
        }
    }
}

// Returns whether any child is left.
bool reap_children() {
    pid_t reaped = 0;
    int wait_status = 0;
    do {
        reaped = reap_child(wait_status);
    } while (reaped > 0);
    return reaped == 0;
}

} // namespace

void adopt_orphans() {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

std::vector<pid_t> descendants() {
    if (!proc_shows_our_namespace()) {
        return {};
    }
    std::map<pid_t, std::vector<pid_t>> children;
    std::error_code error;
    for (fs::directory_iterator entry("/proc", error), end; entry != end; entry.increment(error)) {
        const pid_t pid = std::atoi(entry->path().filename().c_str());
        if (const auto status = pid > 0 ? status_of(pid) : std::nullopt) {
            children[status->parent].push_back(pid);
        }
    }
    std::vector<pid_t> found = std::exchange(children[getpid()], {});
    for (std::size_t next = 0; next < found.size(); ++next) {
        const std::vector<pid_t> more = std::exchange(children[found[next]], {});
        found.insert(found.end(), more.begin(), more.end());
    }
    return found;
}

pid_t reap_child(int& wait_status) {
    const pid_t pid = waitpid(-1, &wait_status, WNOHANG);
    if (pid > 0 && WIFSIGNALED(wait_status)) {
        remove_private_segments_of(pid);
    }
    return pid;
}

void kill_descendants() {
    using namespace std::chrono_literals;
    const auto deadline = std::chrono::steady_clock::now() + 1s;
    // A process may fork between our look and our signal; the next round finds its child.
    while (reap_children() && std::chrono::steady_clock::now() < deadline) {
        for (const pid_t pid : descendants()) {
            kill(pid, SIGKILL);
        }
        std::this_thread::sleep_for(5ms);
    }
}

Disposition disposition_of(pid_t pid, int signal) {
    const ProcessStatus status = status_of(pid).value_or(ProcessStatus());
    const std::uint64_t bit = std::uint64_t{1} << (signal - 1);
    if (((status.caught | status.blocked) & bit) != 0) {
        return Disposition::handled;
    }
    return (status.ignored & bit) != 0 ? Disposition::ignored : Disposition::unknown;
}

bool is_exiting(pid_t pid) {
    constexpr unsigned pf_exiting = 0x4; // From the kernel's sched.h, to which proc(5) refers.
    const auto status = status_of(pid);
    return status && status->parent == getpid() && (status->flags & pf_exiting) != 0;
}

} // namespace isoshmem::oshrun
