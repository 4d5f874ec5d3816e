#include "diagnostics/late/late_delivery.hpp"

#include "base/thread.hpp"

namespace isoshmem {

LateDelivery::LateDelivery(int seed, const Layout& layout)
    : delays_(static_cast<std::uint64_t>(seed), layout.my_pe(), layout.n_pes()),
      has_pointer_(static_cast<std::size_t>(layout.n_pes())),
      thread_(start_thread("late", [this] { run(); })) {
    note_pointer_to(layout.my_pe());
}

void LateDelivery::stop() {
    if (!thread_.joinable()) {
        return;
    }
    {
        const std::scoped_lock lock(mutex_);
        stopping_ = has_news_ = true;
    }
    news_.notify_one();
    thread_.join();
}

std::shared_ptr<LateQueue> LateDelivery::make_queue(const Context& context) {
    auto queue = std::make_shared<LateQueue>(context, delays_);
    const std::scoped_lock lock(mutex_);
    std::erase_if(queues_, [](const std::weak_ptr<LateQueue>& other) { return other.expired(); });
    queues_.push_back(queue);
    return queue;
}

std::vector<std::shared_ptr<LateQueue>> LateDelivery::queues() {
    std::vector<std::shared_ptr<LateQueue>> alive;
    const std::scoped_lock lock(mutex_);
    for (const std::weak_ptr<LateQueue>& queue : queues_) {
        if (std::shared_ptr<LateQueue> held = queue.lock()) {
            alive.push_back(std::move(held));
        }
    }
    return alive;
}

bool LateDelivery::defer(LateQueue& queue, const Operation& operation) {
    const LateQueue::Outcome outcome = queue.defer(operation);
    if (outcome == LateQueue::Outcome::kept_first) {
        {
            const std::scoped_lock lock(mutex_);
            has_news_ = true;
        }
        news_.notify_one();
    }
    return outcome != LateQueue::Outcome::left;
}

void LateDelivery::fence(LateQueue& queue) {
    queue.fence([this](int pe) { return has_pointer_[static_cast<std::size_t>(pe)].load(); });
}

void LateDelivery::note_pointer_to(int pe) {
    if (std::atomic<bool>& known = has_pointer_[static_cast<std::size_t>(pe)]; !known) {
        known = true;
        for (const std::shared_ptr<LateQueue>& queue : queues()) {
            queue->deliver_fenced(pe);
        }
    }
}

void LateDelivery::lag() {
    std::this_thread::sleep_for(delays_.lag_after(current_call.site));
}

void LateDelivery::complete_all() {
    for (const std::shared_ptr<LateQueue>& queue : queues()) {
        queue->complete(std::nullopt);
    }
}

bool LateDelivery::holds_operations() {
    return std::ranges::any_of(
        queues(), [](const auto& queue) { return queue->deadline() != Clock::time_point::max(); });
}

void LateDelivery::run() {
    for (;;) {
        // An overdue queue is in the hands of a thread of the program, which should be left in peace.
        constexpr std::chrono::microseconds shortest_sleep{20};
        Clock::time_point next = Clock::now() + std::chrono::hours(1);
        for (const std::shared_ptr<LateQueue>& queue : queues()) {
            queue->deliver_if_due();
            next = std::min(next, queue->deadline());
        }
        std::unique_lock lock(mutex_);
        news_.wait_until(lock, std::max(next, Clock::now() + shortest_sleep), [this] { return has_news_; });
        has_news_ = false;
        if (stopping_) {
            return;
        }
    }
}

} // namespace isoshmem
