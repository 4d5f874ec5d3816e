#include <shmem/detail/rpc/future_state.hpp>

namespace shmem::detail {

void continuation_list::append(continuation_list others) noexcept {
    if (others.first != nullptr) {
        (first == nullptr ? first : last->next) = others.first;
        last = others.last;
    }
}

future_base::~future_base() {
    if (error_ && !error_is_known_ && std::uncaught_exceptions() == 0) {
        try {
            std::rethrow_exception(error_);
        } catch (...) {
            abort_with_exception("exception in a future that was never read");
        }
    }
}

void future_base::wait() const {
    if (!is_ready_) {
        exchange::serve_until(is_ready_);
    }
}

void future_base::prefetch_continuation() const noexcept {
    __builtin_prefetch(waiting_.first);
    __builtin_prefetch(
        reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(waiting_.first) + cache_line));
}

void future_base::settle() noexcept {
    static thread_local constinit continuation_list runnable;
    static thread_local constinit bool is_running = false;
    is_ready_ = true;
    runnable.append(std::exchange(waiting_, {}));
    if (!std::exchange(is_running, true)) {
        while (continuation* const one = runnable.first) {
            runnable.first = one->next;
            one->run();
        }
        is_running = false;
    }
}

} // namespace shmem::detail
