#include "diagnostics/profile/json.hpp"

#include <nlohmann/json.hpp>

#include <ctime>

namespace isoshmem::profile {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* format_name = "isoshmem-profile";
constexpr int format_version = 1;

// In the order of Movement and of Route.
constexpr std::array movement_names{"put", "get", "atomic", "collective"};
constexpr std::array route_names{"direct", "rma", "am", "cma"};

std::string text_of(const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string iso_time(Nanoseconds since_epoch) {
    const auto seconds = static_cast<std::time_t>(since_epoch / 1'000'000'000);
    std::tm parts{};
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &parts))};
}

Json with_tally(Json row, const Tally& tally) {
    row["calls"] = tally.calls;
    row["bytes"] = tally.bytes;
    row["time_ns"] = tally.time;
    row["peer_wait_ns"] = tally.peer_wait;
    row["transfer_wait_ns"] = tally.transfer_wait;
    row["longest_call_ns"] = tally.longest;
    return row;
}

Json with_spread(Json name, const Summary::Spread& spread) {
    Json row = with_tally(std::move(name), spread.tally);
    row["pes"] = spread.pes;
    row["least_pe_time_ns"] = spread.least_time;
    row["most_pe_time_ns"] = spread.most_time;
    row["most_time_pe"] = spread.most_time_pe;
    row["least_wait_pe"] = spread.least_wait_pe;
    return row;
}

Json name_of(const std::string& routine) {
    return {{"routine", routine}};
}

Json name_of(const Summary::SiteName& site) {
    return {{"routine", site.routine},
            {"function", site.function},
            {"file", site.file},
            {"line", site.line},
            {"operation", site.operation}};
}

template <class Name>
Json by_falling_time(const std::map<Name, Summary::Spread>& spreads) {
    std::multimap<Nanoseconds, Json, std::greater<>> sorted;
    for (const auto& [name, spread] : spreads) {
        sorted.emplace(spread.tally.time, with_spread(name_of(name), spread));
    }
    Json rows = Json::array();
    for (auto& [time, row] : sorted) {
        rows.push_back(std::move(row));
    }
    return rows;
}

Json job_of(const JobFacts& job) {
    return {{"program", job.program},
            {"began", iso_time(job.began)},
            {"library_version", ISOSHMEM_VERSION},
            {"pes", job.n_pes},
            {"nodes", job.n_nodes},
            {"atomics", job.atomics_by_nic ? "nic" : "cpu"},
            {"check", job.checked},
            {"late_delivery", job.late_delivery}};
}

Json pes_of(const Summary& summary) {
    Json rows = Json::array();
    for (const Summary::Pe& pe : summary.pes) {
        rows.push_back(with_tally(
            {{"pe", rows.size()}, {"node", pe.node}, {"threads", pe.threads}, {"recorded_ns", pe.recorded}},
            pe.tally));
    }
    return rows;
}

Json traffic_of(const Summary& summary) {
    Json traffic{{"pes_per_cell", pes_per_cell(summary.job.n_pes)}};
    for (std::size_t kind = 0; kind < Cell().size(); ++kind) {
        Json& cells = traffic[movement_names.at(kind)] = Json::array();
        for (std::size_t from = 0; from < summary.traffic.size(); ++from) {
            for (std::size_t to = 0; to < summary.traffic[from].size(); ++to) {
                if (const Volume& volume = summary.traffic[from][to].at(kind); volume.operations != 0) {
                    cells.push_back({from, to, volume.operations, volume.bytes});
                }
            }
        }
    }
    return traffic;
}

Json sizes_of(const SizeHistograms& histograms) {
    Json sizes;
    for (std::size_t kind = 0; kind < histograms.size(); ++kind) {
        Json& rows = sizes[movement_names.at(kind)] = Json::array();
        for (std::size_t power = 0; power < histograms[kind].size(); ++power) {
            if (const Volume& volume = histograms[kind][power]; volume.operations != 0) {
                rows.push_back({{"up_to", std::uint64_t{1} << power},
                                {"operations", volume.operations},
                                {"bytes", volume.bytes}});
            }
        }
    }
    return sizes;
}

Json memory_of(const Summary& summary) {
    std::multimap<std::uint64_t, Json, std::greater<>> sorted;
    for (const auto& [name, volumes] : summary.memory) {
        Json row{{"name", name}};
        std::uint64_t bytes = 0;
        for (std::size_t kind = 0; kind < volumes.size(); ++kind) {
            row[movement_names.at(kind)] = {{"operations", volumes[kind].operations},
                                            {"bytes", volumes[kind].bytes}};
            bytes += volumes[kind].bytes;
        }
        sorted.emplace(bytes, std::move(row));
    }
    Json rows = Json::array();
    for (auto& [bytes, row] : sorted) {
        rows.push_back(std::move(row));
    }
    return rows;
}

Json routes_of(const RouteVolumes& volumes) {
    Json routes;
    for (std::size_t route = 0; route < volumes.size(); ++route) {
        routes[route_names.at(route)] = {{"operations", volumes[route].operations},
                                         {"bytes", volumes[route].bytes}};
    }
    return routes;
}

} // namespace

std::string to_json(const Summary& summary) {
    Json all{{"format", format_name}, {"version", format_version}};
    all["job"] = job_of(summary.job);
    all["pes"] = pes_of(summary);
    all["routines"] = by_falling_time(summary.routines);
    all["sites"] = by_falling_time(summary.sites);
    all["traffic"] = traffic_of(summary);
    all["sizes"] = sizes_of(summary.sizes);
    all["routes"] = routes_of(summary.routes);
    all["memory"] = memory_of(summary);
    const std::optional<Summary::AwaitedPe> awaited = summary.awaited_pe();
    all["awaited"] = awaited ? Json{{"pe", awaited->pe}, {"extra_wait_ns", awaited->extra_wait}} : Json();
    all["trace"] = summary.job.traced
                       ? Json{{"events", summary.events}, {"untraced_calls", summary.untraced_calls}}
                       : Json();
    return text_of(all) + '\n';
}

std::string json_string(std::string_view text) {
    return text_of(text);
}

} // namespace isoshmem::profile
