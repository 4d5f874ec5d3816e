// The detector's view of collectives: their buffers, and whom each member waits for.
#include "diagnostics/races/timeline.hpp"

namespace isoshmem::races {
namespace {

std::vector<int> awaited_members(const Group& group, const CollectiveCall& call) {
    using enum CollectiveCall::Flow;
    std::vector<int> members;
    for (int rank = 0; rank < group.size(); ++rank) {
        if (call.flow == from_all || (call.flow == from_root && rank == call.root) ||
            (call.flow == from_lower_ranks && rank < group.rank())) {
            members.push_back(group.members().pe(rank));
        }
    }
    return members;
}

} // namespace

void Detector::add_source(const Group& group, const CollectiveCall& call, Record access) {
    const auto* const source = static_cast<const std::byte*>(call.source.address);
    const auto add = [&](std::ptrdiff_t offset, std::size_t size) {
        accesses_.add({source + offset, size}, access);
    };
    if (call.counts != nullptr) {
        for (int rank = 0; rank < group.size(); ++rank) {
            add(static_cast<std::ptrdiff_t>(call.offsets[rank] * call.element_size),
                call.counts[rank] * call.element_size);
        }
    } else if (call.strides != decltype(call.strides){}) {
        for_each_block({call.element_size, static_cast<std::size_t>(call.count * group.size())},
                       call.strides[1] * static_cast<std::ptrdiff_t>(call.element_size), add);
    } else if (call.flow != CollectiveCall::Flow::from_root || call.root == group.rank()) {
        add(0, call.source.size);
    }
}

// `shares` are the bytes of all members' sources, once the collective is over.
void Detector::add_dest(const Collective& collective, std::optional<std::size_t> shares, Record access) {
    const CollectiveCall& call = collective.call;
    const auto* const dest = static_cast<const std::byte*>(call.dest.address);
    const auto add = [&](std::ptrdiff_t offset, std::size_t size) {
        accesses_.add({dest + offset, size}, access);
    };
    if (call.counts != nullptr) {
        for (std::size_t rank = 0, end = 0; shares && rank < static_cast<std::size_t>(collective.members);
             ++rank) {
            const std::size_t size = call.received[rank] * call.element_size;
            add(static_cast<std::ptrdiff_t>(std::exchange(end, end + size)), size);
        }
    } else if (call.strides != decltype(call.strides){}) {
        for_each_block({call.element_size, static_cast<std::size_t>(call.count * collective.members)},
                       call.strides[0] * static_cast<std::ptrdiff_t>(call.element_size), add);
    } else if (call.writes_dest) {
        add(0, call.shares_differ ? shares.value_or(call.dest.size) : call.dest.size);
    }
}

// A member's source is in use from its arrival to its departure, so others do not come after that use just by
// leaving the same collective. A blocking one writes its dest after it has heard from those that it waits
// for.
void Detector::before_collective(const Group& group, const CollectiveCall& call, bool is_blocking) {
    using namespace access_kind;
    const Turn turn;
    catch_up();
    if (is_blocking) {
        settle();
    }
    Unfinished& unfinished = calls_[this_thread_id()];
    has_unfinished_call = true;
    for (const EventId last : unfinished.completed) {
        order_.promise(last);
    }
    const bool has_buffers = call.dest.size != 0 || call.source.size != 0 || call.shares_differ;
    const Collective& collective = unfinished.collective.emplace(Collective{
        group.key() + collectives_[group.key()]++, awaited_members(group, call), call, group.size(),
        has_buffers ? reports_.site_of(current_call.routine, current_call.site) : std::uint16_t{0}});
    order_.arrive(collective.id, call.source.size);
    if (is_blocking) {
        return add_source(group, call, record(0, collective.site));
    }
    const EventId event = unfinished.completed.emplace_back(order_.issue(nullptr, {}));
    add_source(group, call, record(buffer, collective.site, event));
    add_dest(collective, std::nullopt, record(buffer | write, collective.site, event));
}

} // namespace isoshmem::races
