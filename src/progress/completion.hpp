// Counts the things that a caller is waiting for. Whichever thread makes progress finishes them.
#pragma once

#include <atomic>

namespace isoshmem {

class Completion {
public:
    void expect() { pending_.fetch_add(1, std::memory_order_relaxed); }

    // The release pairs with the acquire below, so results are visible when done() is true. The waiter may
    // destroy this object at once.
    void finish() { pending_.fetch_sub(1, std::memory_order_release); }

    bool done() const { return pending_.load(std::memory_order_acquire) == 0; }

private:
    std::atomic<int> pending_ = 0;
};

} // namespace isoshmem
