#include "diagnostics/diagnostics.hpp"

#include "diagnostics/profiler.hpp"

namespace isoshmem {
namespace {

/// What is known of the call that a thread is in.
struct ThreadState {
    const Expectation* expectation = nullptr;
    std::size_t members = 0;  ///< of the collective that the thread is in
    bool all_present = false; ///< they have all entered it, so it cannot deadlock
    bool is_blocked = false;
};

constinit thread_local ThreadState mine;

} // namespace

Diagnostics::Diagnostics(const Settings& settings, Context& default_context, Network* network,
                         int foreign_threads)
    : waiting_(default_context.terms().waiting), my_pe_(default_context.terms().layout.my_pe()) {
    if (settings.late_delivery) {
        late_.emplace(*settings.late_delivery, default_context.terms().layout);
    }
    if (settings.check) {
        blocks_.emplace(default_context.segments());
        deadlock_.emplace(default_context, network, foreign_threads,
                          [this] { return late_ && late_->holds_operations(); });
    }
    if (!settings.profile.empty()) {
        profiler_ = std::make_unique<Profiler>(settings, default_context.terms());
    }
    waiting_.set_observer(this);
    instance_ = this;
}

Diagnostics::~Diagnostics() {
    instance_ = nullptr;
    waiting_.set_observer(nullptr);
}

void Diagnostics::enter_call() {
    if (profiler_) {
        profiler_->recorder().enter_call();
    }
}

void Diagnostics::leave_call() {
    if (profiler_) {
        profiler_->recorder().leave_call();
    }
    mine = {};
}

void Diagnostics::before_collective(Group& group, const CollectiveCall& call) {
    if (profiler_) {
        profiler_->count(group, call);
    }
    if (blocks_) {
        mine.members = static_cast<std::size_t>(group.size());
        check_agreement(group, call, *blocks_);
        mine.all_present = true;
        for (const auto& [name, buffer] : {std::pair{"dest", call.dest}, std::pair{"source", call.source}}) {
            if (buffer.size != 0) {
                blocks_->check(name, buffer.address, buffer.size, my_pe_);
            }
        }
    }
}

void Diagnostics::before_wait(const Expectation& expectation) {
    if (blocks_ && expectation.size != 0) {
        blocks_->check(expectation.name, expectation.address, expectation.size, my_pe_);
    }
    mine.expectation = &expectation;
}

void Diagnostics::after_allocation(const void* old_block, const void* new_block, std::size_t size) {
    if (blocks_ && old_block != nullptr) {
        blocks_->freed(old_block);
    }
    if (blocks_ && new_block != nullptr) {
        blocks_->allocated(new_block, size);
    }
}

void Diagnostics::note_pointer_to(int pe) {
    if (late_) {
        late_->note_pointer_to(pe);
    }
}

void Diagnostics::stop_seeking_deadlocks() {
    if (deadlock_) {
        deadlock_->stop();
    }
}

void Diagnostics::stop_threads() {
    if (late_) {
        late_->stop();
    }
}

void Diagnostics::deliver_all() {
    if (late_) {
        late_->complete_all();
    }
}

void Diagnostics::wait_began(Awaited awaited) {
    if (profiler_) {
        profiler_->recorder().wait_began(awaited);
    }
}

void Diagnostics::wait_ended(Awaited awaited) {
    if (profiler_) {
        profiler_->recorder().wait_ended();
    }
    if (deadlock_ && awaited != Awaited::transfer && std::exchange(mine.is_blocked, false)) {
        deadlock_->note_running();
    }
}

void Diagnostics::still_waiting() {
    if (deadlock_ && !mine.all_present) {
        mine.is_blocked = true;
        deadlock_->note_blocked([this] { return describe_wait(); });
    }
}

std::string Diagnostics::describe_wait() const {
    std::string what = mine.members != 0 ? fmt::format("waiting for the rest of its {} PEs", mine.members)
                                         : "waiting for the other PEs";
    if (mine.expectation != nullptr && blocks_) {
        what = mine.expectation->describe(blocks_->name_of(mine.expectation->address));
    }
    const std::string site =
        current_call.site != nullptr ? ", called from " + CallSite::with_callers().describe() : "";
    return fmt::format("{} in {}{}", what, current_call.routine, site);
}

} // namespace isoshmem
