#include "diagnostics/diagnostics.hpp"

#include "diagnostics/profile/profiler.hpp"

namespace isoshmem {
namespace {

/// What is known of the call that a thread is in.
struct ThreadState {
    const Expectation* expectation = nullptr;
    std::size_t members = 0;  ///< of the collective that the thread is in
    bool all_present = false; ///< they have all entered it, so it cannot deadlock
};

constinit thread_local ThreadState mine;

} // namespace

Diagnostics::Diagnostics(Context& default_context, StallDetector& stalls)
    : progress_(default_context.progress()), my_pe_(default_context.layout().my_pe()) {
    const Settings& settings = default_context.transport().settings;
    if (settings.late_delivery) {
        stalls.holds_operations = [&late = late_.emplace(*settings.late_delivery, default_context.layout())] {
            return late.holds_operations();
        };
    }
    if (settings.check) {
        blocks_.emplace(default_context.segments());
        stalls.describe_wait = [this] { return describe_wait(); };
    }
    if (!settings.profile.empty()) {
        profiler_ = std::make_unique<Profiler>(settings, default_context.transport());
        progress_.observer = this;
    }
    instance_ = this;
}

Diagnostics::~Diagnostics() {
    instance_ = nullptr;
    progress_.observer = nullptr;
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
    Task checks = checks_for(group, call);
    if (blocks_) {
        mine.members = static_cast<std::size_t>(group.size());
        group.run(std::move(checks));
        mine.all_present = true;
    }
}

Task Diagnostics::checks_for(Group& group, const CollectiveCall& call) {
    if (profiler_) {
        profiler_->count(group, call);
    }
    if (!blocks_) {
        return {};
    }
    for (const auto& [name, buffer] : {std::pair{"dest", call.dest}, std::pair{"source", call.source}}) {
        if (buffer.size == 0) {
            continue;
        }
        if (call.is_standard &&
            !group.context().segments().find_data(buffer.address, 1, Access::read, my_pe_)) {
            fail("{} {} is not in symmetric memory. That works here, but is not portable. Use shmem_malloc "
                 "or a global.",
                 name, buffer.address);
        }
        blocks_->check(name, buffer.address, buffer.size, my_pe_);
    }
    return check_agreement(group, call, *blocks_);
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
    profiler_->recorder().wait_began(awaited);
}

void Diagnostics::wait_ended() {
    profiler_->recorder().wait_ended();
}

std::optional<std::string> Diagnostics::describe_wait() const {
    if (mine.all_present) {
        return std::nullopt;
    }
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
