// What one PE has measured, as plain values, and the bytes in which it travels to PE 0.
#pragma once

#include "diagnostics/debug_info.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace isoshmem::profile {

using Nanoseconds = std::uint64_t;

/// Of a thread, and of the job. Calls from further sites are counted by routine only. The same bounds the
/// names of memory.
constexpr std::size_t most_sites = 4096;

/// The traffic map has at most this many rows and columns. Beyond that, consecutive PEs share one.
constexpr int most_cells = 256;

constexpr int pes_per_cell(int n_pes) {
    return (n_pes - 1) / most_cells + 1;
}

/// The sum over some calls.
struct Tally {
    std::uint64_t calls = 0;
    std::uint64_t bytes = 0;
    Nanoseconds time = 0;
    Nanoseconds peer_wait = 0;     ///< the part of `time` in which another PE's program had to act
    Nanoseconds transfer_wait = 0; ///< the part in which only data had to move
    Nanoseconds longest = 0;
    std::uint64_t round_trips = 0; ///< calls that waited for the network, with little data under way
    Nanoseconds round_trip_time = 0;

    Tally& operator+=(const Tally& more) {
        calls += more.calls;
        bytes += more.bytes;
        time += more.time;
        peer_wait += more.peer_wait;
        transfer_wait += more.transfer_wait;
        longest = std::max(longest, more.longest);
        round_trips += more.round_trips;
        round_trip_time += more.round_trip_time;
        return *this;
    }
};

struct Volume {
    std::uint64_t operations = 0;
    std::uint64_t bytes = 0;

    Volume& operator+=(const Volume& more) {
        operations += more.operations;
        bytes += more.bytes;
        return *this;
    }
};

enum class Movement { put, get, atomic, collective };

/// Class k has the sizes above 2^(k-1) and up to 2^k. `bytes` is from 1 to 2^63.
constexpr std::size_t size_class(std::uint64_t bytes) {
    return static_cast<std::size_t>(64 - std::countl_zero(bytes - 1));
}

using RouteVolumes = std::array<Volume, 4>; ///< by Route
using Cell = std::array<Volume, 4>;         ///< by Movement

/// Adds a table of volumes or of cells to one that is at least as long.
template <class Table>
    requires std::same_as<Table, Cell> || std::same_as<Table, std::vector<Cell>>
Table& operator+=(Table& sums, const Table& more) {
    for (std::size_t i = 0; i < more.size(); ++i) {
        sums.at(i) += more[i];
    }
    return sums;
}

/// What adds up over threads, and over PEs.
struct Totals {
    Nanoseconds recorded = 0; ///< between init and finalize, less the pauses
    Nanoseconds profiler = 0; ///< the part of that which the profiler's own work took
    std::uint64_t threads = 0;
    std::uint64_t untraced_calls = 0;
    std::vector<Cell> sizes = std::vector<Cell>(64); ///< by size class
    RouteVolumes routes{};

    Totals& operator+=(const Totals& more) {
        recorded += more.recorded;
        profiler += more.profiler;
        threads += more.threads;
        untraced_calls += more.untraced_calls;
        sizes += more.sizes;
        routes += more.routes;
        return *this;
    }
};

struct Site {
    std::string routine;
    SourcePlace place; ///< empty if there is none, or there were too many
    Tally tally;
    std::vector<std::uint64_t>
        targets{}; ///< calls by column of the traffic map, or empty if none had a target
};

/// The operations on one variable, block or container.
struct MemoryUse {
    std::string name;
    Cell volumes;
};

constexpr std::int32_t no_target = -1;

/// A call on the timeline, or a burst of short ones from one site.
struct Event {
    Nanoseconds start; ///< since the Unix epoch
    Nanoseconds duration;
    Nanoseconds wait;
    std::uint64_t bytes;
    std::uint32_t calls;
    std::uint32_t site;
    std::uint32_t thread;
    std::int32_t target; ///< a PE, if all the calls had the same
};

struct PeProfile {
    Totals totals;
    std::vector<Site> sites;   ///< several may have the same routine and place
    std::vector<Cell> traffic; ///< this PE's row of the map
    std::vector<Event> events;
    std::vector<MemoryUse> memory; ///< several may have the same name
};

/// As CBOR, for PEs of one job, which have the same byte order and version.
std::vector<std::byte> encode(const PeProfile& profile);

/// Throws an Error unless the bytes are all that encode gave.
PeProfile decode(std::span<const std::byte> bytes);

} // namespace isoshmem::profile
