#include "diagnostics/diagnostics.hpp"

#include "diagnostics/profile/profiler.hpp"
#include "diagnostics/races/detector.hpp"

namespace isoshmem {
namespace {

/// What is known of the call that a thread is in.
struct ThreadState {
    const Expectation* expectation = nullptr;
    std::size_t members = 0;  ///< of the collective that the thread is in
    bool all_present = false; ///< they have all entered it, so it cannot deadlock
    bool synchronises = false;
    int waits = 0; ///< how deeply they are nested
    bool waits_for_pes = false;
    int calls = 0; ///< a wait hook makes its calls inside the one that waits
};

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState mine;

} // namespace

Diagnostics::Diagnostics(Group& world, StallDetector& stalls)
    : progress_(world.context().progress()), segments_(world.context().segments()), stalls_(stalls),
      my_pe_(world.rank()), checks_(world.context().transport().settings.check), blocks_(segments_),
      names_(world.context()) {
    const Context& default_context = world.context();
    const Settings& settings = default_context.transport().settings;
    if (settings.races) {
        try {
            races_ = std::make_unique<races::Detector>(world, blocks_, names_, settings.races_size);
        } catch (const Error& error) {
            abort_job(
                error.what()); // unwinding would cut the connections, and a peer might report that first
        }
    }
    if (settings.late_delivery) {
        stalls.holds_operations = [&late = late_.emplace(*settings.late_delivery, default_context.layout())] {
            return late.holds_operations();
        };
    }
    if (settings.check) {
        stalls.describe_wait = [this] { return describe_wait(); };
        progress_.observer = this;
    }
    if (!settings.profile.empty()) {
        profiler_ = std::make_unique<Profiler>(settings, default_context.transport(), blocks_, names_);
        progress_.observer = this;
    }
    ++MemoryNames::changes;
    instance_ = this;
}

Diagnostics::~Diagnostics() {
    mine = {}; // finalize will not leave the call that it has entered
    instance_ = nullptr;
    progress_.observer = nullptr;
}

void Diagnostics::enter_call() {
    ++mine.calls;
    if (profiler_) {
        profiler_->recorder().enter_call();
    }
}

void Diagnostics::leave_call() {
    const bool is_outermost = --mine.calls <= 0; // init leaves without having entered
    if (races_ && is_outermost) {
        races_->leave_call();
    }
    if (late_ && is_outermost && mine.synchronises) {
        late_->lag();
    }
    if (profiler_) {
        profiler_->recorder().leave_call();
    }
    if (is_outermost) {
        mine = {};
    }
}

void Diagnostics::before_collective(Group& group, const CollectiveCall& call) {
    Task checks = prepare_collective(group, call, true);
    mine.synchronises = true;
    if (checks_) {
        mine.members = static_cast<std::size_t>(group.size());
        group.run(std::move(checks));
        mine.all_present = true;
    }
}

Task Diagnostics::checks_for(Group& group, const CollectiveCall& call) {
    return prepare_collective(group, call, false);
}

Task Diagnostics::prepare_collective(Group& group, const CollectiveCall& call, bool is_blocking) {
    if (races_) {
        races_->before_collective(group, call, is_blocking);
    }
    if (profiler_) {
        profiler_->count(group, call);
    }
    if (!checks_) {
        return {};
    }
    stalls_.note_change();
    announced_sources_.verify(nullptr, std::nullopt);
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
        blocks_.check(name, buffer.address, buffer.size, my_pe_);
    }
    return check_agreement(group, call, CallSite::with_callers(), blocks_);
}

void Diagnostics::before_wait(const Expectation& expectation) {
    if (checks_) {
        announced_sources_.verify(nullptr, std::nullopt);
        if (expectation.size != 0) {
            blocks_.check(expectation.name, expectation.address, expectation.size, my_pe_);
        }
    }
    if (expectation.describe) {
        mine.expectation = &expectation;
        mine.synchronises = true;
    }
}

void Diagnostics::note_poll() {
    if (checks_) {
        stalls_.note_poll([] {
            return fmt::format("polling with {}, called from {}", current_call.routine,
                               CallSite::with_callers().describe());
        });
    }
}

void Diagnostics::after_locking(Location lock) {
    stalls_.note_change();
    if (races_) {
        races_->after_locking(lock);
    }
}

void Diagnostics::after_allocation(const void* old_block, const void* new_block, std::size_t size) {
    if (old_block != nullptr) {
        const std::optional<AllocationLog::LiveBlock> block = blocks_.block_at(old_block);
        if (races_ && block) {
            races_->note_freed(segments_.locate_data("ptr", old_block, 1, Access::write),
                               block->bytes.size());
        }
        blocks_.freed(old_block);
    }
    if (new_block != nullptr) {
        blocks_.allocated(new_block, size);
    }
    ++MemoryNames::changes;
}

void Diagnostics::note_pointer(const std::byte* pointer, int pe, Location at) {
    if (races_) {
        races_->note_pointer(pointer, {pe, at});
    }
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
    PendingSources::forget_all();
    if (races_) {
        races_->before_completion_of_all();
    }
    if (late_) {
        late_->complete_all();
    }
}

void Diagnostics::wait_began(Awaited awaited) {
    if (mine.waits++ == 0 && checks_ && awaited != Awaited::transfer && current_call.site != nullptr) {
        mine.waits_for_pes = true;
        stalls_.note_wait();
    }
    if (profiler_) {
        profiler_->recorder().wait_began(awaited);
    }
}

void Diagnostics::wait_ended() {
    if (profiler_) {
        profiler_->recorder().wait_ended();
    }
    if (--mine.waits == 0 && std::exchange(mine.waits_for_pes, false)) {
        stalls_.note_end_of_wait();
    }
}

std::optional<std::string> Diagnostics::describe_wait() const {
    if (mine.all_present) {
        return std::nullopt;
    }
    std::string what = mine.members != 0 ? fmt::format("waiting for the rest of its {} PEs", mine.members)
                                         : "waiting for the other PEs";
    if (mine.expectation != nullptr) {
        what = mine.expectation->describe(blocks_.name_of(mine.expectation->address));
    }
    const std::string site =
        current_call.site != nullptr ? ", called from " + CallSite::with_callers().describe() : "";
    return fmt::format("{} in {}{}", what, current_call.routine, site);
}

} // namespace isoshmem
