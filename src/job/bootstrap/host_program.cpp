#include "job/bootstrap/host_program.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <utility>

namespace isoshmem {

HostProgramBootstrap::HostProgramBootstrap(int my_rank, int job_size, const Callbacks& callbacks)
    : callbacks_(callbacks) {
    if (my_rank < 0 || my_rank >= job_size) {
        fail("rank {} is not in a job of size {}. Number the processes from 0.", my_rank, job_size);
    }
    if (callbacks.allgather == nullptr) {
        fail("allgather is NULL. Pass a function that exchanges bytes among the processes.");
    }
    rank = my_rank;
    size = job_size;
    look_ups_are_local = true;
    has_barrier_after_init = false;
}

void HostProgramBootstrap::publish(const std::string& key, std::span<const std::byte> value) {
    unshared_[key].assign(value.begin(), value.end());
}

void HostProgramBootstrap::barrier(bool, const std::function<void()>& meanwhile) {
    std::map<std::string, Values> arrived;
    block_in(
        [&] {
            if (unshared_.empty()) {
                exchange({});
            }
            for (auto& [key, value] : std::exchange(unshared_, {})) {
                arrived[key] = exchange(std::move(value));
            }
        },
        meanwhile);
    shared_.merge(arrived);
}

HostProgramBootstrap::Values HostProgramBootstrap::exchange(std::vector<std::byte> mine) const {
    const Header header{static_cast<std::uint64_t>(rank), mine.size()};
    Values values{std::vector<Header>(static_cast<std::size_t>(size), {UINT64_MAX, 0}), {}};
    allgather(&header, values.headers.data(), sizeof header);
    for (std::size_t pe = 0; pe < values.headers.size(); ++pe) {
        if (values.headers[pe].rank != pe) {
            fail("the allgather callback did not put the bytes of rank {} in place {} of its result. Check "
                 "it, and "
                 "that the processes pass the same size and different ranks.",
                 pe, pe);
        }
    }
    mine.resize(std::ranges::max(values.headers, {}, &Header::bytes).bytes);
    values.bytes.resize(mine.size() * values.headers.size());
    if (!mine.empty()) {
        allgather(mine.data(), values.bytes.data(), mine.size());
    }
    return values;
}

void HostProgramBootstrap::allgather(const void* mine, void* all, std::size_t bytes) const {
    if (const int result = callbacks_.allgather(mine, all, bytes, callbacks_.argument); result != 0) {
        fail("the allgather callback returned {}. It must return 0 when it has succeeded.", result);
    }
}

std::vector<std::byte> HostProgramBootstrap::look_up(const std::string& key, int pe) {
    const Values& values = shared_.at(key);
    const auto index = static_cast<std::size_t>(pe);
    const auto value =
        std::span(values.bytes)
            .subspan(values.bytes.size() / values.headers.size() * index, values.headers.at(index).bytes);
    return {value.begin(), value.end()};
}

void HostProgramBootstrap::abort(int status, const std::string& line) {
    Bootstrap::abort(status, line);
    if (callbacks_.abort != nullptr) {
        exit_soon(status);
        callbacks_.abort(status, callbacks_.argument);
    }
}

} // namespace isoshmem
