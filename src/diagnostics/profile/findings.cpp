#include "diagnostics/profile/findings.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace isoshmem::profile {
namespace {

constexpr int least_percent = 10;
constexpr std::size_t most_findings = 3;

/// Fewer calls are no loop, and say nothing of where a program's traffic goes.
constexpr std::uint64_t least_calls = 100;

int percent_of(double share) {
    return static_cast<int>(std::lround(100 * std::min(share, 1.0)));
}

double ratio(std::uint64_t part, std::uint64_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<std::uint64_t>(whole, 1));
}

std::optional<Finding> round_trips(const SourcePlace& place, const Summary::Line& line) {
    if (line.round_trips < least_calls) {
        return std::nullopt;
    }
    const int percent = percent_of(line.round_trip_share);
    return Finding{
        "round_trips",
        place,
        percent,
        line.round_trip_pe,
        fmt::format("PE {} spends {}% of its time in {} blocking round trips at {}.", line.round_trip_pe,
                    percent, line.round_trips, place.describe()),
        place.operation.empty()
            ? "Start many operations with the _nbi routines and complete them with one shmem_quiet, or move "
              "the data in one transfer."
            : "Use the container's batch or its operations on many elements, or send the work with "
              "shmem::rpc."};
}

// With two callers, or two targets, one of them is bound to stand out.
std::optional<Finding> hot_target(const SourcePlace& place, const Summary::Line& line, const Summary& summary,
                                  Nanoseconds all_time) {
    const std::uint64_t calls = std::reduce(line.targets.begin(), line.targets.end());
    if (line.calling_pes < 3 || calls < least_calls) {
        return std::nullopt;
    }
    const auto busiest = std::ranges::max_element(line.targets);
    const double share = ratio(*busiest, calls);
    if (share < std::max(0.5, 2.5 / line.calling_pes)) {
        return std::nullopt;
    }
    const int group = pes_per_cell(summary.job.n_pes);
    const int pe = static_cast<int>(busiest - line.targets.begin()) * group;
    const int percent = percent_of(ratio(line.tally.time, all_time));
    return Finding{"hot_target",
                   place,
                   percent,
                   pe,
                   fmt::format("{} is the target of {}% of the calls at {}, which take {}% of the time.",
                               group == 1 ? fmt::format("PE {}", pe)
                                          : fmt::format("One of the {} PEs from {} on", group, pe),
                               percent_of(share), place.describe(), percent),
                   "Spread that data over the PEs, or combine each PE's updates first and then reduce them."};
}

std::optional<Finding> awaited_pe(const Summary& summary, Nanoseconds all_time) {
    const std::optional<Summary::AwaitedPe> awaited = summary.awaited_pe();
    if (!awaited) {
        return std::nullopt;
    }
    const SourcePlace& place = std::ranges::max_element(summary.lines, {}, [](const auto& entry) {
                                   return entry.second.tally.peer_wait;
                               })->first;
    const int percent = percent_of(ratio(awaited->extra_wait * summary.pes.size(), all_time));
    return Finding{
        "awaited_pe",
        place,
        percent,
        awaited->pe,
        fmt::format("The other PEs spend {}% of their time waiting for PE {}{}.", percent, awaited->pe,
                    place.file.empty() ? "" : ", most of all at " + place.describe()),
        fmt::format("Give PE {} less of the work before that point, or let idle PEs take some of it.",
                    awaited->pe)};
}

} // namespace

std::vector<Finding> findings_in(const Summary& summary) {
    Nanoseconds all_time = 0;
    for (const Summary::Pe& pe : summary.pes) {
        all_time += pe.span();
    }
    std::vector<Finding> findings;
    const auto consider = [&](std::optional<Finding> finding) {
        if (finding && finding->percent >= least_percent) {
            findings.push_back(*std::move(finding));
        }
    };
    for (const auto& [place, line] : summary.lines) {
        if (!place.file.empty()) {
            consider(round_trips(place, line));
            consider(hot_target(place, line, summary, all_time));
        }
    }
    consider(awaited_pe(summary, all_time));
    std::ranges::stable_sort(findings, std::greater(), &Finding::percent);
    findings.erase(findings.begin() + static_cast<std::ptrdiff_t>(std::min(findings.size(), most_findings)),
                   findings.end());
    return findings;
}

} // namespace isoshmem::profile
