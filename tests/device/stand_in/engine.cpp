#include "device/stand_in/engine.hpp"

#include "heap/location.hpp"

#include <algorithm>

namespace isoshmem::stand_in {

void Engine::add(const Copy& copy) {
    const std::scoped_lock lock(mutex_);
    copies_.push_back(copy);
    changed_.notify_all();
}

std::uint64_t Engine::last_added() {
    const std::scoped_lock lock(mutex_);
    return finished_ + copies_.size();
}

bool Engine::has_finished(std::uint64_t number) {
    const std::scoped_lock lock(mutex_);
    return finished_ >= number;
}

void Engine::await(std::uint64_t number) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return finished_ >= number; });
}

bool Engine::uses(const std::byte* begin, std::size_t size) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(copies_, [&](const Copy& copy) {
        return covers({begin, size}, copy.to) || covers({begin, size}, copy.from);
    });
}

void Engine::run(const std::stop_token& stop) {
    // Long enough for a flag that is sent too early to arrive first.
    constexpr std::chrono::microseconds start_up{150};
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return !copies_.empty(); })) {
        auto due = std::chrono::steady_clock::now() + start_up;
        while (!copies_.empty()) {
            const Copy copy = copies_.front();
            lock.unlock();
            std::this_thread::sleep_until(due += copy.duration);
            for (std::size_t row = copy.rows.count; row-- > 0;) {
                std::memcpy(copy.to + row * copy.to_pitch, copy.from + row * copy.from_pitch, copy.rows.size);
            }
            lock.lock();
            copies_.pop_front();
            ++finished_;
            changed_.notify_all();
        }
    }
}

} // namespace isoshmem::stand_in
