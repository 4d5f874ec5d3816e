#include "soak/victim.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

namespace isoshmem::test::soak {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// A process may end at any point of these reads, which then give nothing.
std::string status_field(pid_t pid, std::string_view name) {
    std::ifstream file(fmt::format("/proc/{}/status", pid));
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with(name)) {
            return line.substr(line.find_first_not_of(" \t", name.size()));
        }
    }
    return "";
}

std::vector<int> numbers_in(const fs::path& directory) {
    std::vector<int> numbers;
    std::error_code error;
    for (fs::directory_iterator entry(directory, error), end; entry != end; entry.increment(error)) {
        if (const std::string name = entry->path().filename(); std::isdigit(name.front()) != 0) {
            numbers.push_back(std::stoi(name));
        }
    }
    return numbers;
}

bool has_ended(pid_t pid) {
    const std::string state = status_field(pid, "State:");
    return state.empty() || state.front() == 'Z' || state.front() == 'X';
}

bool is_pe(pid_t pid, int pe) {
    std::ifstream environment(fmt::format("/proc/{}/environ", pid));
    const std::string wanted = fmt::format("PMIX_RANK={}", pe);
    for (std::string entry; std::getline(environment, entry, '\0');) {
        if (entry == wanted) {
            return true;
        }
    }
    return false;
}

} // namespace

std::vector<pid_t> children_of(pid_t parent) {
    std::vector<pid_t> children = numbers_in("/proc");
    std::erase_if(children, [&](pid_t pid) { return status_field(pid, "PPid:") != std::to_string(parent); });
    return children;
}

std::optional<pid_t> find_victim(const Trial& trial, pid_t oshrun) {
    const auto deadline = std::chrono::steady_clock::now() + 10s;
    for (; !has_ended(oshrun) && std::chrono::steady_clock::now() < deadline;
         std::this_thread::sleep_for(1ms)) {
        if (trial.target == Target::oshrun) {
            return oshrun;
        }
        for (const pid_t supervisor : children_of(oshrun)) {
            if (trial.target == Target::supervisor) {
                return supervisor;
            }
            for (const pid_t pid : children_of(supervisor)) {
                if (is_pe(pid, trial.pe)) {
                    return pid;
                }
            }
        }
    }
    return std::nullopt;
}

bool stop(pid_t pid) {
    // The signal is repeated because oshrun may continue a PE in order to end it.
    for (; !has_ended(pid) && kill(pid, SIGSTOP) == 0; std::this_thread::sleep_for(100us)) {
        if (status_field(pid, "State:").starts_with('T')) {
            return true;
        }
    }
    return false;
}

bool squeeze(const Trial& trial, pid_t pid) {
    const auto bytes = [pid](std::string_view name) {
        return std::strtoul(status_field(pid, name).c_str(), nullptr, 10) * 1024;
    };
    const auto [resource, in_use] =
        trial.fault == Fault::descriptors
            ? std::pair(RLIMIT_NOFILE, numbers_in(fmt::format("/proc/{}/fd", pid)).size())
        : trial.fault == Fault::address_space ? std::pair(RLIMIT_AS, bytes("VmSize:"))
                                              : std::pair(RLIMIT_DATA, bytes("VmData:"));
    const rlimit limit{in_use + trial.allowance, in_use + trial.allowance};
    return in_use != 0 && prlimit(pid, resource, &limit, nullptr) == 0;
}

} // namespace isoshmem::test::soak
