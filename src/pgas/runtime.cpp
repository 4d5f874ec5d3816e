#include <shmem/runtime.hpp>

namespace shmem {

runtime::runtime(int thread_level) {
    shmem_init_thread(thread_level, &thread_level_);
    if (const std::terminate_handler previous = std::set_terminate(end_job); previous != end_job) {
        previous_handler_ = previous;
    }
}

runtime::~runtime() {
    if (previous_handler_ != nullptr) {
        std::set_terminate(previous_handler_);
    }
    if (std::uncaught_exceptions() == exceptions_ && !detail::may_be_out_of_step) {
        shmem_finalize();
    }
}

void runtime::end_job() noexcept {
    if (std::current_exception()) {
        detail::abort_with_exception("uncaught exception");
    }
    shmem::abort("std::terminate was called");
}

} // namespace shmem
