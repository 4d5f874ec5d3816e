#include <shmem/detail/aggregator/termination.hpp>

namespace shmem::detail {

auto termination::advance(counts own) -> news {
    if (has_reported_) {
        const std::uint64_t verdict = observe(signals_of(me_)[children]);
        return verdict / 2 == wave_ ? pass_down(verdict % 2 != 0) : news::none;
    }
    for (int child = 0; child < child_count(); ++child) {
        if (observe(signals_of(me_)[child]) != wave_) {
            return news::none;
        }
        own.sent += reports_of(me_)[child].sent;
        own.handled += reports_of(me_)[child].handled;
    }
    if (me_ == 0) {
        const bool finished = handled_before_ == own.sent;
        handled_before_ = finished ? std::nullopt : std::optional(own.handled);
        return pass_down(finished);
    }
    const int parent = (me_ - 1) / children;
    const int place = (me_ - 1) % children;
    shmem_putmem_signal(reports_of(parent) + place, &own, sizeof own, signals_of(parent) + place, wave_,
                        SHMEM_SIGNAL_SET, block_.pe(parent));
    has_reported_ = true;
    return news::reported;
}

auto termination::pass_down(bool finished) -> news {
    shmem_fence(); // a child may overwrite its report once it has the verdict
    for (int child = first_child(); child < first_child() + child_count(); ++child) {
        shmem_signal_set(signals_of(child) + children, 2 * wave_ + (finished ? 1 : 0), block_.pe(child));
    }
    ++wave_;
    has_reported_ = false;
    return finished ? news::finished : news::next_wave;
}

} // namespace shmem::detail
