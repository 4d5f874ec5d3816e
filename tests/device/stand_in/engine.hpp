// What is behind one of the stand-in's streams: a thread that makes its copies, in order and late.
#pragma once

#include "base/copy.hpp"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace isoshmem::stand_in {

class Engine {
public:
    struct Copy {
        std::byte* to;
        std::size_t to_pitch;
        const std::byte* from;
        std::size_t from_pitch;
        Blocks rows;
        std::chrono::nanoseconds duration;
    };

    Engine() : thread_([this](const std::stop_token& stop) { run(stop); }) {}

    void add(const Copy& copy);

    /// Copies are numbered from 1.
    std::uint64_t last_added();
    bool has_finished(std::uint64_t number);
    void await(std::uint64_t number);

    /// Whether an unfinished copy starts in the range, at either end.
    bool uses(const std::byte* begin, std::size_t size);

private:
    void run(const std::stop_token& stop);

    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::deque<Copy> copies_;
    std::uint64_t finished_ = 0;
    std::jthread thread_;
};

} // namespace isoshmem::stand_in
