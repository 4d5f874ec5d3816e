// The one table of settings, which feeds parsing, oshinfo and SHMEM_INFO.
#pragma once

#include "base/bytes.hpp"

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace isoshmem {

enum class TransportChoice : std::uint8_t { automatic, rma, am };
enum class NetworkChoice : std::uint8_t { automatic, sockets, ucx, ofi };
enum class AtomicsChoice : std::uint8_t { automatic, cpu, nic };
enum class Recognition : std::uint8_t { automatic, on, off };

enum class CollectiveAlgorithm : std::uint8_t {
    automatic,
    flat,      ///< every member posts its operand in its sync slot, and reads all others'
    direct,    ///< every member posts its source, or where that is, and reads what it needs of the others'
    leaders,   ///< members post to their node's leader; the leaders use a binomial tree or recursive doubling
    pipeline,  ///< the same between nodes, but in pieces, with a lane for each PE of a node
    scatter,   ///< a pipeline whose lanes scatter or reduce-scatter, and then allgather
    circulant, ///< an allgather on a circulant graph, in lanes
    bruck,     ///< the leaders relay all blocks by Bruck's algorithm
    pairwise,  ///< every member gives every other its block
    allreduce, ///< every member gets the whole result, and keeps its share
    allgather  ///< every member gets all operands, and scans them
};

/// The most that a segment can hold, since offsets travel in 44 bits.
constexpr std::size_t max_segment_size = std::size_t{1} << 44;
constexpr std::size_t max_am_batch_size = 256 * kib;
constexpr std::size_t max_packet_size = 64 * mib;

struct Settings {
    bool version = false;
    bool info = false;
    bool debug = false;
    bool check = false;
    bool races = false;
    std::optional<std::size_t> races_size;
    std::optional<int> late_delivery; ///< the seed
    std::string profile;              ///< the directory; empty for none
    bool trace = false;
    int trace_events = 500'000;
    std::optional<std::size_t> symmetric_size;
    std::optional<std::size_t> huge_pages;
    std::optional<std::size_t> local_size;
    bool touch_pages = false;
    bool share_static_data = true;
    bool cross_memory = true;
    NetworkChoice network = NetworkChoice::automatic;
    std::array<int, 2> ports{}; ///< the first and the last; 0 lets the kernel choose
    TransportChoice transport = TransportChoice::automatic;
    AtomicsChoice atomics = AtomicsChoice::automatic;
    CollectiveAlgorithm collective_algorithm = CollectiveAlgorithm::automatic;
    std::size_t am_batch_size = 60 * kib; ///< with its headers, it fits one of UCX's TCP segments
    std::optional<std::size_t> inline_limit;
    std::optional<std::size_t> packet_limit;
    std::size_t packet_size = 32 * kib;
    int packet_count = 128;
    bool registration_cache = true;
    bool on_demand_paging = true;
    std::optional<bool> prefetch;
    std::optional<bool> read_back;
    bool nic_fence = true;
    std::optional<std::size_t> device_size;
    std::size_t device_piece_size = 2 * mib;
    Recognition device_pointers = Recognition::automatic;
    bool gpudirect = true;
    int peer_timeout = 60;
    int virtual_nodes = 1;
};

/// Gives a variable's value, or null if it is not set.
using Environment = std::function<const char*(const char* name)>;

/// Throws an Error that names a malformed variable, its value and what it may hold.
Settings read_settings(const Environment& environment);

/// Every setting with its value and its help.
std::string describe_settings(const Settings& settings);

} // namespace isoshmem
