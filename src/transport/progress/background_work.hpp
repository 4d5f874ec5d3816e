// Work that goes on after the call that started it has returned, and that needs polling: non-blocking
// collectives.
#pragma once

#include <atomic>
#include <cstdint>

namespace isoshmem {

class BackgroundWork {
public:
    /// Does what can be done without waiting, and returns whether that was anything. Any thread may call it.
    virtual bool advance() = 0;

    // Sequentially consistent, for Doorbell::ring_if_asleep.
    std::uint64_t started() const { return started_.load(); }
    bool is_pending() const { return finished_.load() != started(); }

    std::atomic<bool> is_taking_step = false;

protected:
    ~BackgroundWork() = default;

    void note_started() { ++started_; }

    /// One thread at a time.
    void note_finished() {
        finished_.store(finished_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }

private:
    std::atomic<std::uint64_t> started_ = 0;
    std::atomic<std::uint64_t> finished_ = 0;
};

} // namespace isoshmem
