#include "harness/process.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <system_error>
#include <thread>

namespace isoshmem::test {
namespace {

std::string contents_of(const std::filesystem::path& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

std::size_t status_field(const std::string& name) {
    const std::string status = contents_of("/proc/self/status");
    return std::stoul(status.substr(status.find(name) + name.size()));
}

bool every_thread_is_stopped(pid_t pid) {
    const std::filesystem::directory_iterator threads("/proc/" + std::to_string(pid) + "/task");
    return std::all_of(begin(threads), end(threads), [](const auto& thread) {
        return contents_of(thread.path() / "status").find("State:\tT") != std::string::npos;
    });
}

} // namespace

std::size_t private_resident_bytes() {
    return status_field("RssAnon:") * 1024;
}

std::size_t shared_resident_bytes() {
    return status_field("RssShmem:") * 1024;
}

std::chrono::nanoseconds cpu_time() {
    timespec time{};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

int thread_count() {
    return static_cast<int>(status_field("Threads:"));
}

bool has_mapped(std::string_view name) {
    return contents_of("/proc/self/maps").find(name) != std::string::npos;
}

bool kernel_collapses_shared_memory() {
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    constexpr int collapse = 25; // MADV_COLLAPSE, which older headers lack
    void* const room = mmap(nullptr, 2 * huge_page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void* const page = reinterpret_cast<void*>((reinterpret_cast<std::uintptr_t>(room) + huge_page - 1) /
                                               huge_page * huge_page);
    const int file = memfd_create("probe", MFD_CLOEXEC);
    if (room == MAP_FAILED || ftruncate(file, huge_page) != 0 || pwrite(file, "x", 1, 0) != 1 ||
        mmap(page, huge_page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) != page) {
        throw std::system_error(errno, std::generic_category(), "cannot map a memory file");
    }
    const bool collapses = madvise(page, huge_page, collapse) == 0;
    munmap(room, 2 * huge_page);
    close(file);
    return collapses;
}

Stopped::Stopped(pid_t pid) : pid_(pid) {
    if (pid <= 1 || kill(pid, SIGSTOP) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot stop process " + std::to_string(pid));
    }
    while (!every_thread_is_stopped(pid)) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

Stopped::~Stopped() {
    kill(pid_, SIGCONT);
}

} // namespace isoshmem::test
