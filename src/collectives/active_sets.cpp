#include "collectives/active_sets.hpp"

namespace isoshmem {

Group& ActiveSets::group_of(int start, int log_stride, int size, const long* sync) {
    const std::array arguments{start, log_stride, size};
    if (last_group_ != nullptr && arguments == last_arguments_) {
        return *last_group_;
    }
    const Progression pes = check(start, log_stride, size);
    std::uint64_t key = mix_hash(job_, "active set");
    for (const int term : {pes.start, pes.stride, pes.size}) {
        key = mix_hash(key, static_cast<std::uint64_t>(term));
    }
    if (threads_) {
        const Location array =
            resources_.context.segments().locate("pSync", sync, sizeof *sync, Access::write);
        return find_or_make(pes, mix_hash(mix_hash(key, index_of(array.segment)), array.offset) | 1);
    }
    last_group_ = &find_or_make(pes, key | 1);
    last_arguments_ = arguments;
    return *last_group_;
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
    if (pes.index_of(layout.my_pe()) < 0) {
        fail("this PE is not in the active set (PE_start {}, logPE_stride {}, PE_size {}). Only members may "
             "call.",
             start, log_stride, size);
    }
    return pes;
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
