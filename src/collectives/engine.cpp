#include "collectives/engine.hpp"

namespace isoshmem {

Handle Engine::start(Group* group, Task task, bool is_long) {
    if (requests_ == nullptr) {
        std::call_once(first_use_, [&] {
            table_ = std::make_unique<Requests>();
            progress_.add_shared(*this);
            requests_ = table_.get();
        });
    }
    if (!table_->reserve(1)) {
        fail("{} requests are outstanding, which is the most. End each with shmemx_req_wait or "
             "shmemx_req_test.",
             max_requests);
    }
    auto owner = std::make_unique<Request>(std::move(task), group, current_call);
    Request* const request = owner.get();
    const Handle handle = table_->insert(std::move(owner));
    if (group != nullptr) {
        group->unfinished_requests.fetch_add(1, std::memory_order_relaxed);
    }
    ++started_;
    {
        const std::scoped_lock lock(arrivals_lock_);
        arrivals_.push_back(request);
        has_arrivals_.store(true, std::memory_order_relaxed);
    }
    if (!is_long) {
        poll();
    }
    if (is_long || deadline_.load() == never) {
        deadline_ = Clock::now();
        progress_.agent().wake_by(deadline_);
    }
    return handle;
}

Request& Engine::find(Handle handle) const {
    const Requests* const requests = requests_;
    Request* const request = requests != nullptr ? requests->find(handle) : nullptr;
    if (request == nullptr) {
        fail("request {:#x} has been completed already, or is not a request. Pass the variable that the "
             "non-blocking "
             "routine has set, and not a copy.",
             handle);
    }
    return *request;
}

// The acquires pair with the release in finish.
bool Engine::test(Handle handle) {
    const std::atomic<bool>& is_finished = find(handle).is_finished;
    if (!is_finished.load(std::memory_order_acquire)) {
        progress_.after_failed_test();
    }
    return is_finished.load(std::memory_order_acquire) && table_->remove(handle) != nullptr;
}

void Engine::wait(Handle handle) {
    const Request& request = find(handle);
    progress_.wait_until([&] { return request.is_finished.load(std::memory_order_acquire); },
                         request.group != nullptr ? Awaited::some_pe : Awaited::transfer);
    table_->remove(handle);
}

void Engine::require_none_outstanding() {
    if (Requests* const requests = requests_) {
        requests->for_each([](Handle, const Request& request) {
            fail("a request of {} is still outstanding. End it with shmemx_req_wait first.",
                 request.call.routine);
        });
    }
}

// A peer's store raises no event, so unfinished requests take polling. While new ones keep coming, the agent
// keeps ticking, so that starting one needs no system call.
bool Engine::serve(Clock::time_point now, bool) {
    const bool has_progressed = poll();
    const std::uint64_t started = started_;
    const bool is_in_use = std::exchange(started_at_last_serve_, started) != started;
    last_activity_ = has_progressed || is_in_use ? now : last_activity_;
    deadline_ = never; // start either sees this, or is seen below
    if (is_pending()) {
        const bool spins = progress_.agent().has_own_core() && now - last_activity_ < tick / 8;
        deadline_ = spins ? now : next_poll(Clock::now(), last_activity_);
    } else if (now - last_activity_ < tick) {
        deadline_ = now + tick;
    }
    return has_progressed;
}

bool Engine::poll() {
    if (!is_pending()) {
        return false;
    }
    const std::unique_lock lock(advancing_, std::try_to_lock);
    if (!lock) {
        sched_yield(); // the holder may have been preempted by this very thread
        return is_taking_step_.load(
            std::memory_order_relaxed); // however long that takes, this PE is not blocked
    }
    if (has_arrivals_.load(std::memory_order_relaxed)) {
        take_arrivals();
    }
    bool has_progressed = false;
    for (Request*& request : active_) {
        while (request != nullptr && request->task.can_resume()) {
            has_progressed = true;
            const Call own_call = std::exchange(current_call, request->call); // for its errors
            is_taking_step_.store(true, std::memory_order_relaxed);
            const bool is_done = request->task.advance();
            is_taking_step_.store(false, std::memory_order_relaxed);
            current_call = own_call;
            request = is_done ? finish(*request) : request;
        }
    }
    if (has_progressed) {
        std::erase(active_, nullptr);
    }
    return has_progressed;
}

void Engine::take_arrivals() {
    const std::scoped_lock lock(arrivals_lock_);
    for (Request* const request : arrivals_) {
        if (Request* const before =
                request->group != nullptr ? std::exchange(request->group->last_request, request) : nullptr) {
            before->next = request;
        } else {
            active_.push_back(request);
        }
    }
    arrivals_.clear();
    has_arrivals_.store(false, std::memory_order_relaxed);
}

// Gives the group's next request. Another thread may destroy the group, or the request, as soon as it is
// told.
Request* Engine::finish(Request& request) {
    Request* const next = request.next;
    request.task = Task();
    if (Group* const group = request.group) {
        group->last_request = next != nullptr ? group->last_request : nullptr;
        group->unfinished_requests.fetch_sub(1, std::memory_order_release);
    }
    finished_.store(finished_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    request.is_finished.store(true, std::memory_order_release);
    return next;
}

} // namespace isoshmem
