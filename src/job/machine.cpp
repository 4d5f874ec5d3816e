#include "job/machine.hpp"

#include "base/bytes.hpp"
#include "base/descriptor.hpp"
#include "base/text.hpp"

#include <dlfcn.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <sched.h>
#include <strings.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace isoshmem {
namespace {

std::uint64_t namespace_number(const char* path) {
    struct stat status{};
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

// A group is bound by the limits of all its ancestors.
std::size_t lowest_limit(const std::string& root, std::string group, const char* file, std::size_t lowest) {
    while (true) {
        if (std::size_t limit = 0; std::ifstream(fmt::format("{}{}/{}", root, group, file)) >> limit) {
            lowest = std::min(lowest, limit);
        }
        const std::size_t slash = group.rfind('/');
        if (slash == std::string::npos) {
            return lowest;
        }
        group.resize(slash);
    }
}

} // namespace

std::uint64_t machine_key() {
    std::string identity;
    errno = 0;
    if (!(std::ifstream("/proc/sys/kernel/random/boot_id") >> identity)) {
        // The other PEs can read it, and would take this one for another machine's.
        if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) {
            fail_with_errno("cannot read the machine's boot_id");
        }
        utsname names{};
        uname(&names);
        identity = names.nodename;
    }
    return mix_hash(0, identity);
}

std::uint64_t loopback_key() {
    return mix_hash(machine_key(), namespace_number("/proc/self/ns/net"));
}

std::uint64_t sharing_key() {
    utsname names{};
    uname(&names);
    std::uint64_t key = mix_hash(mix_hash(machine_key(), names.nodename), geteuid());
    for (const char* path : {"/proc/self/ns/pid", "/proc/self/ns/user"}) {
        key = mix_hash(key, namespace_number(path));
    }
    return key;
}

std::size_t usable_memory() {
    auto memory = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        const std::string group = line.substr(line.find(':', line.find(':') + 1) + 1);
        if (line.starts_with("0::")) {
            memory = lowest_limit("/sys/fs/cgroup", group, "memory.max", memory);
        } else if (mentions(line, ":memory:")) {
            memory = lowest_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes", memory);
        }
    }
    return memory;
}

std::optional<std::size_t> resource_limit(int resource) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
        return std::nullopt;
    }
    return limit.rlim_cur;
}

CpuSet cpus_of(pid_t process) {
    cpu_set_t mask{};
    CpuSet cpus;
    if (sched_getaffinity(process, sizeof mask, &mask) != 0) {
        return cpus;
    }
    for (std::size_t cpu = 0; cpu < cpus.size(); ++cpu) {
        cpus[cpu] = CPU_ISSET(cpu, &mask);
    }
    return cpus;
}

bool openmp_binds_threads() {
    // Asking the runtime would start it, before the program has had its say.
    if (dlsym(RTLD_DEFAULT, "omp_get_proc_bind") == nullptr) {
        return false;
    }
    if (const char* const policy = std::getenv("OMP_PROC_BIND")) {
        return strcasecmp(policy, "false") != 0;
    }
    return std::getenv("OMP_PLACES") != nullptr || std::getenv("GOMP_CPU_AFFINITY") != nullptr;
}

int thread_count() {
    // The folder has a link from its parent, one from itself and one from each thread.
    struct stat status{};
    return stat("/proc/self/task", &status) == 0 ? static_cast<int>(status.st_nlink) - 2 : 0;
}

std::set<pid_t> thread_ids() {
    std::set<pid_t> ids;
    std::error_code error;
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", error)) {
        ids.insert(std::stoi(thread.path().filename()));
    }
    return ids;
}

std::string thread_name(pid_t thread) {
    std::string name;
    std::getline(std::ifstream(fmt::format("/proc/self/task/{}/comm", thread)), name);
    return name;
}

bool blocks_signals(pid_t thread) {
    std::ifstream status(fmt::format("/proc/self/task/{}/status", thread));
    for (std::string word; status >> word && word != "SigBlk:";) {
    }
    std::uint64_t mask = 0;
    status >> std::hex >> mask;
    return (mask >> (SIGUSR1 - 1) & 1) != 0;
}

bool is_parked(pid_t thread) {
    long number = -1;
    std::array<unsigned long, 4> arguments{};
    std::ifstream call(fmt::format("/proc/self/task/{}/syscall", thread));
    call >> number >> std::hex >> arguments[0] >> arguments[1] >> arguments[2] >> arguments[3];
    const unsigned long operation = arguments[1] & static_cast<unsigned>(FUTEX_CMD_MASK);
    return call && number == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
           arguments[3] == 0;
}

bool may_be_woken_from_outside() {
    const auto is_handled = [](int signal) {
        struct sigaction action{};
        return sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_DFL &&
               action.sa_handler != SIG_IGN;
    };
    std::vector<int> signals{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF, SIGIO};
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) {
        signals.push_back(signal);
    }
    siginfo_t child{};
    return std::ranges::any_of(signals, is_handled) ||
           waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// The kernel gives out the lowest free number. Counting the open files would take time in proportion to them.
bool descriptors_run_short() {
    const Descriptor lowest_free(open("/", O_PATH | O_CLOEXEC));
    return !lowest_free ||
           std::size_t(lowest_free.number()) > resource_limit(RLIMIT_NOFILE).value_or(SIZE_MAX) / 2;
}

std::size_t lockable_memory() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    // The capability counts only outside user namespaces.
    const bool is_exempt = syscall(SYS_capget, &header, sets.data()) == 0 &&
                           (sets[0].effective & CAP_TO_MASK(CAP_IPC_LOCK)) != 0 && !user_id_is_mapped();
    return is_exempt ? SIZE_MAX : resource_limit(RLIMIT_MEMLOCK).value_or(SIZE_MAX);
}

bool user_id_is_mapped() {
    std::ifstream map("/proc/self/uid_map");
    for (std::uint64_t inside = 0, outside = 0, count = 0; map >> inside >> outside >> count;) {
        if (geteuid() - inside < count) {
            return inside != outside;
        }
    }
    return map.is_open(); // an ID that is not mapped at all appears as nobody's
}

} // namespace isoshmem
