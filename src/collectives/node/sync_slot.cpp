#include "collectives/node/sync_slot.hpp"

#include <algorithm>

namespace isoshmem {

std::string Signature::describe() const {
    constexpr std::array names = {"a barrier",
                                  "an allocation or free",
                                  "a team split",
                                  "shmem_team_destroy",
                                  "shmem_finalize",
                                  "a broadcast",
                                  "a collect",
                                  "an alltoall",
                                  "a reduction",
                                  "a scan",
                                  "a window's creation or destruction",
                                  "an allocation or free of device memory",
                                  "a broadcast on device memory",
                                  "an alltoall on device memory",
                                  "a collect on device memory",
                                  "a reduce-scatter with its own counts",
                                  "the checker's comparison of arguments"};
    const char* const name = names.at(static_cast<std::size_t>(kind));
    return bytes == 0 || kind == Kind::reduce_scatter
               ? name
               : fmt::format("{} of {} bytes", name, std::size_t{bytes});
}

SyncSlotTable::Claim SyncSlotTable::claim(std::uint64_t key) {
    const std::scoped_lock lock(mutex_);
    ControlSegment& control = own();
    const std::size_t slot = released_.empty() ? control.entries_used : released_.back();
    const std::size_t end = offsetof(ControlSegment, sync_slots) + (slot + 1) * sizeof(SyncSlot);
    if (end > std::min(offsetof(ControlSegment, staging), file_.capacity())) {
        return {nullptr, Release{this}};
    }
    if (!released_.empty()) {
        released_.pop_back();
    }
    file_.extend_to(end);
    ControlSegment::Entry* const entry = &control.directory[slot];
    entry->last_round = std::max(control.sync_slots[slot][0].round, control.sync_slots[slot][1].round);
    // The release pairs with the acquire in find, which then sees last_round.
    std::atomic_ref(entry->key).store(key, std::memory_order_release);
    std::atomic_ref(control.entries_used)
        .store(std::max(control.entries_used, slot + 1), std::memory_order_relaxed);
    return {entry, Release{this}};
}

void SyncSlotTable::Release::operator()(ControlSegment::Entry* entry) const {
    const std::scoped_lock lock(directory->mutex_);
    std::atomic_ref(entry->key).store(0, std::memory_order_relaxed);
    directory->released_.push_back(static_cast<std::size_t>(entry - directory->own().directory.data()));
}

SyncSlotView SyncSlotTable::find(int pe, const Claim& own_slot) const {
    auto& control = *reinterpret_cast<ControlSegment*>(segments_.mapped({Segment::control, 0}, pe));
    const auto own_index = static_cast<std::size_t>(own_slot.get() - own().directory.data());
    std::size_t slot = 0;
    const auto found = [&] {
        // PEs make much the same groups in the same order, so the search spreads out from this PE's slot.
        const std::size_t used = std::atomic_ref(control.entries_used).load(std::memory_order_relaxed);
        for (std::size_t distance = 0; distance <= std::max(own_index, used); ++distance) {
            for (const std::size_t candidate : {own_index + distance, own_index - distance}) {
                if (candidate < used &&
                    std::atomic_ref(control.directory[candidate].key).load(std::memory_order_acquire) ==
                        own_slot->key) {
                    slot = candidate;
                    return true;
                }
            }
        }
        return false;
    };
    progress_.wait_until(found, Awaited::some_pe);
    return {&control.sync_slots[slot], control.directory[slot].last_round};
}

} // namespace isoshmem
