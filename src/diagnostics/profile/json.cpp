#include "diagnostics/profile/json.hpp"

#include "diagnostics/profile/findings.hpp"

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
    row["round_trips"] = tally.round_trips;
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

Json with_volume(Json row, const Volume& volume) {
    row["operations"] = volume.operations;
    row["bytes"] = volume.bytes;
    return row;
}

Json with_volumes(Json row, std::span<const char* const> names, std::span<const Volume> volumes) {
    for (std::size_t i = 0; i < names.size(); ++i) {
        row[names[i]] = with_volume({}, volumes[i]);
    }
    return row;
}

Json row_of(const std::string& routine, const Summary::Spread& spread) {
    return with_spread({{"routine", routine}}, spread);
}

Json row_of(const Summary::SiteName& site, const Summary::Spread& spread) {
    const auto& [routine, place] = site;
    return with_spread({{"routine", routine},
                        {"function", place.function},
                        {"file", place.file},
                        {"line", place.line},
                        {"operation", place.operation}},
                       spread);
}

Json row_of(const std::string& name, const Cell& volumes) {
    return with_volumes({{"name", name}}, movement_names, volumes);
}

Json by_falling(const auto& table, const auto& weight_of) {
    std::multimap<std::uint64_t, Json, std::greater<>> sorted;
    for (const auto& [name, entry] : table) {
        sorted.emplace(weight_of(entry), row_of(name, entry));
    }
    Json rows = Json::array();
    for (auto& [weight, row] : sorted) {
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

Json findings_of(const Summary& summary) {
    Json rows = Json::array();
    for (const Finding& finding : findings_in(summary)) {
        rows.push_back({{"kind", finding.kind},
                        {"percent", finding.percent},
                        {"pe", finding.pe},
                        {"file", finding.place.file},
                        {"line", finding.place.line},
                        {"text", finding.text},
                        {"remedy", finding.remedy}});
    }
    return rows;
}

Json pes_of(const Summary& summary) {
    Json rows = Json::array();
    for (const Summary::Pe& pe : summary.pes) {
        rows.push_back(with_tally({{"pe", rows.size()},
                                   {"node", pe.node},
                                   {"threads", pe.threads},
                                   {"recorded_ns", pe.recorded},
                                   {"profiler_ns", pe.profiler}},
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

Json sizes_of(const std::vector<Cell>& classes) {
    Json sizes;
    for (std::size_t kind = 0; kind < movement_names.size(); ++kind) {
        Json& rows = sizes[movement_names.at(kind)] = Json::array();
        for (std::size_t power = 0; power < classes.size(); ++power) {
            if (const Volume& volume = classes[power].at(kind); volume.operations != 0) {
                rows.push_back(with_volume({{"up_to", std::uint64_t{1} << power}}, volume));
            }
        }
    }
    return sizes;
}

} // namespace

std::string to_json(const Summary& summary) {
    const auto time_of = [](const Summary::Spread& spread) { return spread.tally.time; };
    const auto bytes_of = [](const Cell& cell) {
        return cell[0].bytes + cell[1].bytes + cell[2].bytes + cell[3].bytes;
    };
    Json all{{"format", format_name}, {"version", format_version}};
    all["job"] = job_of(summary.job);
    all["findings"] = findings_of(summary);
    all["pes"] = pes_of(summary);
    all["routines"] = by_falling(summary.routines, time_of);
    all["sites"] = by_falling(summary.sites, time_of);
    all["traffic"] = traffic_of(summary);
    all["sizes"] = sizes_of(summary.totals.sizes);
    all["routes"] = with_volumes({}, route_names, summary.totals.routes);
    all["memory"] = by_falling(summary.memory, bytes_of);
    const std::optional<Summary::AwaitedPe> awaited = summary.awaited_pe();
    all["awaited"] = awaited ? Json{{"pe", awaited->pe}, {"extra_wait_ns", awaited->extra_wait}} : Json();
    all["trace"] = summary.job.traced
                       ? Json{{"events", summary.events}, {"untraced_calls", summary.totals.untraced_calls}}
                       : Json();
    return text_of(all) + '\n';
}

std::string json_string(std::string_view text) {
    return text_of(text);
}

} // namespace isoshmem::profile
