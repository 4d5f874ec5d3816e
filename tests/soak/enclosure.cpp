#include "soak/enclosure.hpp"

#include "soak/victim.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

namespace isoshmem::test::soak {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

bool write_file(const fs::path& path, const std::string& text) {
    return static_cast<bool>(std::ofstream(path) << text << std::flush);
}

bool enter_user_namespace() {
    const std::string user = fmt::format("{0} {0} 1", geteuid());
    const std::string group = fmt::format("{0} {0} 1", getegid());
    return unshare(CLONE_NEWUSER) == 0 && write_file("/proc/self/setgroups", "deny") &&
           write_file("/proc/self/uid_map", user) && write_file("/proc/self/gid_map", group);
}

// Returns whether any child is left.
bool reap_children() {
    pid_t reaped = 0;
    do {
        reaped = waitpid(-1, nullptr, WNOHANG);
    } while (reaped > 0);
    return reaped == 0;
}

void collect_processes(std::vector<std::string>& found) {
    // The supervisor of a killed oshrun is still at work for a moment.
    const auto deadline = std::chrono::steady_clock::now() + 10s;
    while (reap_children() && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(5ms);
    }
    while (reap_children()) {
        for (const pid_t pid : children_of(getpid())) {
            std::string name;
            std::getline(std::ifstream(fmt::format("/proc/{}/comm", pid)), name);
            found.push_back("the process " + name);
            kill(pid, SIGKILL);
            waitpid(pid, nullptr, 0);
        }
    }
}

void collect_files(const fs::path& directory, std::vector<std::string>& found) {
    for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
        found.push_back(entry.path());
    }
}

} // namespace

bool isolate_shared_memory() {
    constexpr int kinds = CLONE_NEWNS | CLONE_NEWIPC;
    return (unshare(kinds) == 0 || (enter_user_namespace() && unshare(kinds) == 0)) &&
           mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
           mount("tmpfs", "/dev/shm", "tmpfs", 0, "size=256m") == 0;
}

Enclosure::Enclosure()
    : isolated_(isolate_shared_memory()), directory_(fs::temp_directory_path() / "isoshmem-soak.XXXXXX") {
    const rlimit no_core_files{0, 0};
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || setrlimit(RLIMIT_CORE, &no_core_files) != 0 ||
        mkdtemp(directory_.data()) == nullptr) {
        throw std::system_error(errno, std::generic_category(), "cannot prepare a run");
    }
}

Enclosure::~Enclosure() {
    std::error_code ignored;
    fs::remove_all(directory_, ignored);
    fs::remove(cgroup_, ignored);
}

bool Enclosure::confine(pid_t pid, const fs::path& parent, std::size_t bytes) {
    cgroup_ = parent / fs::path(directory_).filename();
    fs::create_directory(cgroup_);
    const bool version_2 = fs::exists(cgroup_ / "memory.max");
    if (!write_file(cgroup_ / (version_2 ? "memory.max" : "memory.limit_in_bytes"), std::to_string(bytes))) {
        throw std::runtime_error(fmt::format("cannot limit the memory of {}", cgroup_.string()));
    }
    return write_file(cgroup_ / "cgroup.procs", std::to_string(pid));
}

std::vector<std::string> Enclosure::collect_leftovers() const {
    std::vector<std::string> found;
    collect_processes(found);
    collect_files(directory_, found);
    if (isolated_) {
        collect_files("/dev/shm", found);
        std::ifstream segments("/proc/sysvipc/shm");
        std::string line;
        for (std::getline(segments, line); std::getline(segments, line);) {
            found.emplace_back("a System V segment");
        }
    }
    return found;
}

} // namespace isoshmem::test::soak
