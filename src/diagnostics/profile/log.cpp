#include "diagnostics/profile/log.hpp"

#include <utility>

namespace isoshmem::profile {
namespace {

constexpr std::size_t longest_file_name = 300;

SourcePlace place_of(const CallSite& site) {
    SourcePlace place = site.place();
    if (place.file.size() > longest_file_name) {
        place.file = "..." + place.file.substr(place.file.size() - longest_file_name);
    }
    return place;
}

} // namespace

Log::Log(int n_pes, EventBudget* budget)
    : pes_per_cell_(pes_per_cell(n_pes)), budget_(budget),
      traffic_(static_cast<std::size_t>((n_pes - 1) / pes_per_cell_ + 1)) {}

void Log::count_operation(Movement movement, std::uint64_t bytes, int pe, Route route) {
    const Volume one{1, bytes};
    const auto kind = static_cast<std::size_t>(movement);
    totals_.sizes[size_class(bytes)][kind] += one;
    totals_.routes[static_cast<std::size_t>(route)] += one;
    traffic_[column_of(pe)][kind] += one;
}

void Log::count_collective(std::uint64_t bytes, const PeRange& members, std::uint64_t share) {
    constexpr auto kind = static_cast<std::size_t>(Movement::collective);
    if (bytes == 0) {
        return;
    }
    totals_.sizes.at(size_class(bytes))[kind] += {1, bytes};
    for (int rank = 0; rank < members.size() && share != 0; ++rank) {
        traffic_[column_of(members.pe(rank))][kind] += {1, share};
    }
}

Cell& Log::volumes_of(const MemoryName& name) {
    return memory_[memory_.size() < most_sites || memory_.contains(name) ? name : MemoryName()];
}

void Log::count_call(const FinishedCall& finished, Entry& entry) {
    entry.tally += finished.tally;
    if (finished.target != no_target) {
        entry.targets.resize(traffic_.size());
        ++entry.targets[column_of(finished.target)];
    }
    if (budget_ != nullptr) {
        trace(finished, entry.index);
    }
}

Log::Entry& Log::entry_for(const char* routine, const CallSite& site) {
    Key key{routine, site};
    if (entries_.size() >= most_sites && !indices_.contains(key)) {
        key.second = {};
    }
    const auto [place, is_new] = indices_.try_emplace(key, static_cast<std::uint32_t>(entries_.size()));
    if (is_new) {
        entries_.push_back({routine, key.second, place->second});
    }
    return entries_[place->second];
}

// Without bursts, one loop that polls would use up the budget in milliseconds.
void Log::trace(const FinishedCall& finished, std::uint32_t site) {
    const Tally& tally = finished.tally;
    const Nanoseconds wait = tally.peer_wait + tally.transfer_wait;
    const bool is_short = tally.time < burst_limit;
    if (std::exchange(in_burst_, is_short) && is_short) {
        Event& last = events_.back();
        if (last.site == site && finished.start - (last.start + last.duration) < burst_limit &&
            last.calls != UINT32_MAX) {
            last.duration = finished.start + tally.time - last.start;
            last.wait += wait;
            last.bytes += tally.bytes;
            last.target = last.target == finished.target ? last.target : no_target;
            ++last.calls;
            return;
        }
    }
    // The budget publishes nothing else, so it needs no order.
    if (budget_->load(std::memory_order_relaxed) > 0 &&
        budget_->fetch_sub(1, std::memory_order_relaxed) > 0) {
        events_.push_back({finished.start, tally.time, wait, tally.bytes, 1, site, 0, finished.target});
    } else {
        in_burst_ = false;
        ++totals_.untraced_calls;
    }
}

void Log::add_to(PeProfile& profile) const {
    for (Event event : events_) {
        event.site += static_cast<std::uint32_t>(profile.sites.size());
        event.thread = static_cast<std::uint32_t>(profile.totals.threads);
        profile.events.push_back(event);
    }
    for (const Entry& entry : entries_) {
        profile.sites.push_back({entry.routine, place_of(entry.site), entry.tally, entry.targets});
    }
    for (const auto& [name, volumes] : memory_) {
        profile.memory.push_back({name.describe(), volumes});
    }
    profile.totals += totals_;
    profile.traffic.resize(traffic_.size());
    profile.traffic += traffic_;
}

} // namespace isoshmem::profile
