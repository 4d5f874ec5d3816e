// All of a PE's queues of operations that have been put off, and the thread that bounds their stay.
#pragma once

#include "diagnostics/late/late_queue.hpp"

#include <condition_variable>
#include <thread>

namespace isoshmem {

class LateDelivery {
public:
    LateDelivery(int seed, const Layout& layout);
    LateDelivery(const LateDelivery&) = delete;
    LateDelivery& operator=(const LateDelivery&) = delete;
    ~LateDelivery() { stop(); }

    /// Afterwards nothing is delivered for having stayed too long.
    void stop();

    std::shared_ptr<LateQueue> make_queue(const Context& context);

    /// Returns whether the operation has been kept.
    bool defer(LateQueue& queue, const Operation& operation);
    void fence(LateQueue& queue);

    /// After a wait or a collective: lets other PEs get ahead, at times.
    void lag();

    void complete_all();
    bool holds_operations();

    /// A fence orders plain stores too, so it must deliver to any PE that the program has a pointer to.
    void note_pointer_to(int pe);

private:
    std::vector<std::shared_ptr<LateQueue>> queues();
    void run();

    Delays delays_;
    std::vector<std::atomic<bool>> has_pointer_;
    std::mutex mutex_;
    std::condition_variable news_;
    bool has_news_ = false;
    bool stopping_ = false;
    std::vector<std::weak_ptr<LateQueue>> queues_;
    std::thread thread_;
};

} // namespace isoshmem
