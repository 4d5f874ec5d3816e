#include "job/bootstrap/bootstrap.hpp"

#include "base/error.hpp"
#include "base/thread.hpp"

#include <unistd.h>

#include <cstdio>

namespace isoshmem {

std::vector<std::byte> Bootstrap::look_up(const std::string& key, int pe) {
    fail("PE {} has published no value {}. Install the same version of Isoshmem on every node.", pe, key);
}

void Bootstrap::abort(int, const std::string& line) {
    if (!line.empty()) {
        std::fputs((line + '\n').c_str(), stderr);
    }
}

void Bootstrap::block_in(const std::function<void()>& call, const std::function<void()>& meanwhile) {
    std::optional<PeriodicThread> helper;
    if (meanwhile) {
        helper.emplace("barrier", std::chrono::milliseconds(0), meanwhile);
    }
    call();
}

void Bootstrap::exit_soon(int status) {
    static constexpr std::chrono::seconds longest_wait{5};
    try {
        start_thread("exit", [status] {
            std::this_thread::sleep_for(longest_wait);
            _exit(status);
        }).detach();
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): an abort with no limit beats none
    }
}

} // namespace isoshmem
