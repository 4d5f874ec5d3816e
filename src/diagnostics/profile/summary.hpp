// The measurements of all PEs, merged. docs/profiling.md describes each field as it appears in the JSON.
#pragma once

#include "diagnostics/profile/data.hpp"

#include <map>

namespace isoshmem::profile {

/// What the measurements do not tell.
struct JobFacts {
    std::string program;
    Nanoseconds began = 0; ///< since the Unix epoch, on the first PE to begin
    int n_pes = 0;
    int n_nodes = 0;
    bool atomics_by_nic = false;
    bool checked = false;
    bool late_delivery = false;
    bool traced = false;
};

struct Summary {
    /// A tally over the PEs that made such calls, and how unevenly the time fell on them.
    struct Spread {
        Tally tally;
        int pes = 0;
        Nanoseconds least_time = 0;
        Nanoseconds most_time = 0;
        int most_time_pe = 0;
        Nanoseconds least_peer_wait = 0;
        int least_wait_pe = 0; ///< in a collective, the one that tends to come last

        void add(int pe, const Tally& share);
    };

    using SiteName = std::pair<std::string, SourcePlace>; ///< with its routine

    struct Pe {
        int node;
        Nanoseconds recorded;
        std::uint64_t threads;
        Tally tally;
        Nanoseconds profiler = 0;

        /// Its time without the profiler's. The calls of several threads can add up to more than has passed.
        Nanoseconds span() const {
            return std::max({recorded - std::min(profiler, recorded), tally.time, Nanoseconds{1}});
        }
    };

    /// The calls from one line, whatever their routines.
    struct Line {
        Tally tally;
        int calling_pes = 0; ///< that named a target
        std::vector<std::uint64_t> targets;

        // Of the PE whose round trips there took the greatest share of its time.
        double round_trip_share = 0;
        std::uint64_t round_trips = 0;
        int round_trip_pe = 0;
    };

    explicit Summary(JobFacts facts) : job(std::move(facts)) {}

    /// For each PE in order.
    void add(const PeProfile& profile, int node);

    struct AwaitedPe {
        int pe;
        Nanoseconds extra_wait; ///< by how much the others wait longer than it does, on average
    };

    /// The PE that waits least for the others, if that makes a twentieth of the run.
    std::optional<AwaitedPe> awaited_pe() const;

    JobFacts job;
    std::vector<Pe> pes;
    std::map<std::string, Spread> routines;
    std::map<SiteName, Spread> sites;
    std::map<SourcePlace, Line> lines;
    std::map<std::string, Cell> memory;
    std::vector<std::vector<Cell>> traffic;
    Totals totals;
    std::uint64_t events = 0;
};

} // namespace isoshmem::profile
