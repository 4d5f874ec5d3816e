#include "collectives/teams/active_sets.hpp"

#include "collectives/collectives.hpp"

namespace isoshmem {
namespace {

struct Lowest {
    int pe;

    static Lowest merged(Lowest left, Lowest right) { return {std::min(left.pe, right.pe)}; }
};

} // namespace

Group* ActiveSets::group_of(int start, int log_stride, int size, const long* sync) {
    const std::array arguments{start, log_stride, size};
    if (last_group_ != nullptr && arguments == last_arguments_) {
        return last_group_;
    }
    const Progression pes = check(start, log_stride, size);
    if (pes.index_of(resources_.context.layout().my_pe()) < 0) {
        note_non_member(pes, log_stride);
        return nullptr;
    }
    std::uint64_t key = mix_hash(job_, "active set");
    for (const int term : {pes.start, pes.stride, pes.size}) {
        key = mix_hash(key, static_cast<std::uint64_t>(term));
    }
    if (threads_) {
        const Location array =
            resources_.context.segments().locate("pSync", sync, sizeof *sync, Access::write);
        return &find_or_make(pes, mix_hash(mix_hash(key, index_of(array.segment)), array.offset) | 1);
    }
    last_group_ = &find_or_make(pes, key | 1);
    last_arguments_ = arguments;
    return last_group_;
}

Progression ActiveSets::check(int start, int log_stride, int size) const {
    const Layout& layout = resources_.context.layout();
    const bool has_stride = log_stride >= 0 && log_stride < 31;
    const Progression pes{start, has_stride && size != 1 ? 1 << log_stride : 1, size};
    if ((!has_stride && size != 1) || !pes.fits_within(layout.n_pes())) {
        fail("the active set (PE_start {}, logPE_stride {}, PE_size {}) does not lie within the job's {} "
             "PEs. Note that the stride is a logarithm.",
             start, log_stride, size, layout.n_pes());
    }
    return pes;
}

// Usually all PEs make the call, so the lowest that is left out speaks for the rest.
void ActiveSets::note_non_member(Progression pes, int log_stride) {
    const std::string fault = fmt::format(
        "this PE is not in the active set (PE_start {}, logPE_stride {}, PE_size {}). Only members may call",
        pes.start, log_stride, pes.size);
    if (resources_.context.transport().settings.check) {
        fail("{}.", fault);
    }
    const std::scoped_lock lock(mutex_);
    if (warning_.empty()) {
        warning_ = fmt::format("warning: {}; here such a call returns at once.", fault);
        warning_routine_ = current_call.routine;
        const int lowest = pes.start != 0 ? 0 : pes.stride != 1 ? 1 : pes.size;
        has_warned_ = resources_.context.layout().my_pe() == lowest;
        if (has_warned_) {
            report(warning_);
        }
    }
}

void ActiveSets::warn_if_nobody_has(Group& everyone) const {
    const int mine = has_warned_ ? -1 : warning_.empty() ? everyone.size() : everyone.rank();
    if (reduce_value(everyone, Signature::Kind::finalize, Lowest{mine}).pe == everyone.rank()) {
        const char* const finalizing = std::exchange(current_call.routine, warning_routine_);
        report(warning_);
        current_call.routine = finalizing;
    }
}

Group& ActiveSets::find_or_make(Progression pes, std::uint64_t key) {
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<Group>& group = groups_[key];
    if (!group) {
        SyncSlotTable::Claim sync_slot = resources_.sync_slots.claim(key);
        if (!sync_slot) {
            fail("this PE has used more than {} teams and active sets{}. Use teams, and destroy them when "
                 "done.",
                 ControlSegment::max_slots, threads_ ? ", counting each pSync array" : "");
        }
        group = std::make_unique<Group>(resources_, PeRange(pes), key, std::move(sync_slot));
    }
    return *group;
}

} // namespace isoshmem
