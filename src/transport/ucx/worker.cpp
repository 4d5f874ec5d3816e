#include "transport/ucx/worker.hpp"

#include "base/thread.hpp"

namespace isoshmem {

Worker::Worker(ucp_context_h context, std::function<void(unsigned)> run_tasks)
    : run_tasks_(std::move(run_tasks)) {
    ucp_worker_params_t parameters{};
    parameters.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    parameters.thread_mode = UCS_THREAD_MODE_SERIALIZED; // our lock does that
    ucp_worker_h worker = nullptr;
    const BlockedSignals blocked; // the first worker starts a thread
    is_making_worker = true;
    const ucs_status_t status = ucx().worker_create(context, &parameters, &worker);
    is_making_worker = false;
    check(status, "create a worker");
    worker_.reset(worker);
}

std::vector<std::byte> Worker::address() const {
    ucp_address_t* address = nullptr;
    std::size_t size = 0;
    check(ucx().worker_get_address(handle(), &address, &size), "get its address");
    std::vector copy(reinterpret_cast<std::byte*>(address), reinterpret_cast<std::byte*>(address) + size);
    ucx().worker_release_address(handle(), address);
    return copy;
}

Worker::Poll Worker::poll() {
    std::unique_lock lock(*this, std::try_to_lock);
    if (!lock) {
        return Poll::locked;
    }
    run_tasks();
    const bool progressed = progress();
    if (deferred_.empty() || is_running_deferred_) [[likely]] {
        return progressed ? Poll::progressed : Poll::idle;
    }
    // One job at a time, so that the caller gets back to what it waits for.
    const std::function<void()>& job = deferred_.front();
    is_running_deferred_ = true;
    lock.unlock();
    within_callback(job);
    lock.lock();
    is_running_deferred_ = false;
    deferred_.pop_front();
    return Poll::progressed;
}

void Worker::request(unsigned tasks) {
    tasks_.fetch_or(tasks, std::memory_order_relaxed);
    if (const std::unique_lock lock(*this, std::try_to_lock); lock) {
        run_tasks();
    }
}

bool Worker::try_arm() {
    const std::unique_lock lock(*this, std::try_to_lock);
    return lock && deferred_.empty() && ucx().worker_arm(handle()) == UCS_OK;
}

int Worker::event_descriptor() const {
    int descriptor = -1;
    check(ucx().worker_get_efd(handle(), &descriptor), "get an event descriptor");
    return descriptor;
}

void Worker::retire() {
    lock_.lock_unbiased();
    worker_.reset();
}

} // namespace isoshmem
