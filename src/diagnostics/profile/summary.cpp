#include "diagnostics/profile/summary.hpp"

namespace isoshmem::profile {

void Summary::Spread::add(int pe, const Tally& share) {
    tally += share;
    least_time = pes == 0 ? share.time : std::min(least_time, share.time);
    if (pes++ == 0 || share.time > most_time) {
        most_time = share.time;
        most_time_pe = pe;
    }
}

void Summary::add(const PeProfile& profile, int node) {
    const auto pe = static_cast<int>(pes.size());
    Tally all;
    std::map<std::string, Tally> by_routine;
    std::map<SiteName, Tally> by_site;
    for (const auto& [routine, place, tally] : profile.sites) {
        SiteName name{routine, place.function, place.file, place.line};
        if (sites.size() >= most_sites && !sites.contains(name)) {
            name = {routine, "", "", 0};
        }
        sites.try_emplace(name);
        by_site[name] += tally;
        by_routine[routine] += tally;
        all += tally;
    }
    for (const auto& [name, tally] : by_site) {
        sites[name].add(pe, tally);
    }
    for (const auto& [name, tally] : by_routine) {
        routines[name].add(pe, tally);
    }
    pes.push_back({node, profile.totals.recorded, profile.totals.threads, all});

    if (pe % pes_per_cell(job.n_pes) == 0) {
        traffic.emplace_back();
    }
    std::vector<Cell>& row = traffic.back();
    row.resize(std::max(row.size(), profile.traffic.size()));
    for (std::size_t cell = 0; cell < profile.traffic.size(); ++cell) {
        row[cell] += profile.traffic[cell];
    }
    sizes += profile.totals.sizes;
    routes += profile.totals.routes;
    events += profile.events.size();
    untraced_calls += profile.totals.untraced_calls;
}

} // namespace isoshmem::profile
