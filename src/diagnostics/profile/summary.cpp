#include "diagnostics/profile/summary.hpp"

namespace isoshmem::profile {

void Summary::Spread::add(int pe, const Tally& share) {
    tally += share;
    least_time = pes == 0 ? share.time : std::min(least_time, share.time);
    if (pes == 0 || share.peer_wait < least_peer_wait) {
        least_peer_wait = share.peer_wait;
        least_wait_pe = pe;
    }
    if (pes++ == 0 || share.time > most_time) {
        most_time = share.time;
        most_time_pe = pe;
    }
}

std::optional<Summary::AwaitedPe> Summary::awaited_pe() const {
    if (pes.size() < 2) {
        return std::nullopt;
    }
    // Without the profiler, a PE would have waited for as long as that kept it busy.
    const auto wait_of = [](const Pe& pe) { return pe.tally.peer_wait + pe.profiler; };
    const auto last = std::ranges::min_element(pes, {}, wait_of);
    Nanoseconds extra = 0;
    for (const Pe& pe : pes) {
        extra += std::min(wait_of(pe) - wait_of(*last), pe.tally.peer_wait);
    }
    extra /= pes.size() - 1;
    return extra > last->recorded / 20 ? std::optional(AwaitedPe{static_cast<int>(last - pes.begin()), extra})
                                       : std::nullopt;
}

void Summary::add(const PeProfile& profile, int node) {
    const auto pe = static_cast<int>(pes.size());
    Tally all;
    std::map<std::string, Tally> by_routine;
    std::map<SiteName, Tally> by_site;
    std::map<SourcePlace, std::pair<Tally, bool>> by_line; // with whether it named a target
    for (const auto& [routine, place, tally, targets] : profile.sites) {
        if (tally.calls == 0) {
            continue; // all were left out, as shmem_pcontrol is
        }
        SiteName name{routine, place};
        if (sites.size() >= most_sites && !sites.contains(name)) {
            name.second = {};
        }
        sites.try_emplace(name);
        by_site[name] += tally;
        by_routine[routine] += tally;
        all += tally;
        by_line[name.second].first += tally;
        by_line[name.second].second |= !targets.empty();
        std::vector<std::uint64_t>& sums = lines[name.second].targets;
        sums.resize(std::max(sums.size(), targets.size()));
        std::ranges::transform(targets, sums, sums.begin(), std::plus());
    }
    for (const auto& [name, tally] : by_site) {
        sites[name].add(pe, tally);
    }
    for (const auto& [name, tally] : by_routine) {
        routines[name].add(pe, tally);
    }
    for (const auto& [name, volumes] : profile.memory) {
        memory[memory.size() < most_sites || memory.contains(name) ? name : "(other)"] += volumes;
    }
    pes.push_back({node, profile.totals.recorded, profile.totals.threads, all, profile.totals.profiler});
    for (const auto& [place, own] : by_line) {
        const auto& [tally, has_targets] = own;
        Line& line = lines[place];
        line.tally += tally;
        line.calling_pes += has_targets ? 1 : 0;
        if (const double share =
                static_cast<double>(tally.round_trip_time) / static_cast<double>(pes.back().span());
            share > line.round_trip_share) {
            std::tie(line.round_trip_share, line.round_trips, line.round_trip_pe) =
                std::tuple(share, tally.round_trips, pe);
        }
    }

    if (pe % pes_per_cell(job.n_pes) == 0) {
        traffic.emplace_back(profile.traffic.size());
    }
    traffic.back() += profile.traffic;
    totals += profile.totals;
    events += profile.events.size();
}

} // namespace isoshmem::profile
