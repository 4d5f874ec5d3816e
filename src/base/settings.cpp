#include "base/settings.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <memory>

namespace isoshmem {
namespace {

struct Setting {
    const char* name;
    const char* old_name;
    const char* syntax;
    const char* help;
    bool (*parse)(Settings&, std::string_view);
    std::string (*show)(const Settings&);
    const char* open_mpi_name = nullptr;

    constexpr Setting in_open_mpi(const char* spelling) const {
        Setting setting = *this;
        setting.open_mpi_name = spelling;
        return setting;
    }
};

// The specification switches these on with any value, "0" included.
template <bool Settings::* member>
constexpr Setting flag(const char* name, const char* old_name, const char* help) {
    return {name,
            old_name,
            "any value",
            help,
            [](Settings& settings, std::string_view) { return settings.*member = true; },
            [](const Settings& settings) { return std::string(settings.*member ? "on" : "off"); }};
}

template <auto member, std::size_t least, std::size_t most>
constexpr Setting size(const char* name, const char* old_name, const char* syntax, const char* help) {
    return {name,
            old_name,
            syntax,
            help,
            [](Settings& settings, std::string_view text) {
                const std::optional<std::size_t> bytes = parse_size(text);
                settings.*member = bytes.value_or(0);
                return bytes && std::clamp(*bytes, least, most) == *bytes;
            },
            [](const Settings& settings) {
                const std::optional<std::size_t> bytes = settings.*member;
                return bytes ? format_size(*bytes) : "automatic";
            }};
}

template <auto member, int least, int most = INT_MAX>
constexpr Setting number(const char* name, const char* syntax, const char* help) {
    return {name,
            nullptr,
            syntax,
            help,
            [](Settings& settings, std::string_view text) {
                int value = 0;
                const char* const end = text.data() + text.size();
                const auto [rest, error] = std::from_chars(std::to_address(text.begin()), end, value);
                settings.*member = value;
                return error == std::errc{} && rest == end && std::clamp(value, least, most) == value;
            },
            [](const Settings& settings) {
                const std::optional<int> value = settings.*member;
                return value ? std::to_string(*value) : "off";
            }};
}

// `words` are in the order of the enumeration.
template <auto member, const auto& words>
constexpr Setting choice(const char* name, const char* syntax, const char* help) {
    return {name,
            nullptr,
            syntax,
            help,
            [](Settings& settings, std::string_view text) {
                using Choice = std::remove_reference_t<decltype(settings.*member)>;
                const auto word = std::ranges::find(words, text);
                settings.*member = static_cast<Choice>(word - words.begin());
                return word != words.end();
            },
            [](const Settings& settings) {
                return std::string(words.at(static_cast<std::size_t>(settings.*member)));
            }};
}

template <bool Settings::* member>
constexpr Setting toggle(const char* name, const char* help) {
    return {name,
            nullptr,
            "on or off",
            help,
            [](Settings& settings, std::string_view text) {
                settings.*member = text == "on" || text == "1";
                return settings.*member || text == "off" || text == "0";
            },
            flag<member>(name, nullptr, help).show};
}

template <std::optional<bool> Settings::* member>
constexpr Setting toggle_or_auto(const char* name, const char* help) {
    return {name,
            nullptr,
            "auto, on or off",
            help,
            [](Settings& settings, std::string_view text) {
                const bool is_on = text == "on" || text == "1";
                settings.*member = text != "auto" ? std::optional(is_on) : std::nullopt;
                return is_on || text == "off" || text == "0" || text == "auto";
            },
            [](const Settings& settings) {
                const std::optional<bool> value = settings.*member;
                return std::string(!value ? "auto" : *value ? "on" : "off");
            }};
}

template <std::string Settings::* member>
constexpr Setting directory(const char* name, const char* help) {
    return {name,
            nullptr,
            "a directory",
            help,
            [](Settings& settings, std::string_view text) {
                settings.*member = text;
                return !text.empty();
            },
            [](const Settings& settings) { return (settings.*member).empty() ? "off" : settings.*member; }};
}

constexpr std::array<std::string_view, 3> transport_words = {"auto", "rma", "am"};
constexpr std::array<std::string_view, 3> atomics_words = {"auto", "cpu", "nic"};
constexpr std::array<std::string_view, 11> algorithm_words = {"auto",     "flat",      "direct",    "leaders",
                                                              "pipeline", "scatter",   "circulant", "bruck",
                                                              "pairwise", "allreduce", "allgather"};
constexpr Setting ports{"SHMEM_PORTS",
                        nullptr,
                        "a port from 1 to 65535, or a range such as 40000-40255",
                        "The TCP ports at which PEs listen on sockets. Each PE of a host needs one.",
                        [](Settings& settings, std::string_view text) {
                            auto& [first, last] = settings.ports;
                            const char* const end = text.data() + text.size();
                            const char* rest = std::from_chars(std::to_address(text.begin()), end, first).ptr;
                            last = first;
                            if (end - rest >= 2 && *rest == '-') {
                                last = 0;
                                rest = std::from_chars(rest + 1, end, last).ptr;
                            }
                            return rest == end && first >= 1 && first <= last && last <= UINT16_MAX;
                        },
                        [](const Settings& settings) {
                            const auto [first, last] = settings.ports;
                            return first != 0 ? std::to_string(first) + "-" + std::to_string(last) : "any";
                        }};

constexpr std::array<std::string_view, 4> network_words = {"auto", "sockets", "ucx", "ofi"};
constexpr std::array<std::string_view, 3> recognition_words = {"auto", "on", "off"};

constexpr std::array table = {
    flag<&Settings::version>("SHMEM_VERSION", "SMA_VERSION", "Print the library's version at start-up."),
    flag<&Settings::info>("SHMEM_INFO", "SMA_INFO",
                          "Print the settings, the routes and the atomic policy at start-up."),
    flag<&Settings::debug>("SHMEM_DEBUG", "SMA_DEBUG",
                           "Each PE reports its memory and connections on stderr."),
    toggle<&Settings::check>("SHMEM_CHECK", "Stop at the first error of the program's, and say where it is."),
    toggle<&Settings::races>("SHMEM_RACES", "Report data races on symmetric memory, and end with status 66."),
    size<&Settings::races_size, 64 * kib, 64 * gib>("SHMEM_RACES_SIZE", nullptr, "a size from 64K to 64G",
                                                    "The race detector's shadow memory for each PE. All "
                                                    "together have a quarter of the machine's by default."),
    number<&Settings::late_delivery, 0>(
        "SHMEM_LATE_DELIVERY", "a whole number from 0, the seed",
        "Deliver operations late, early and out of order, and let some PEs lag."),
    directory<&Settings::profile>("SHMEM_PROFILE",
                                  "Profile the job. PE 0 writes report.html and profile.json there."),
    toggle<&Settings::trace>("SHMEM_TRACE", "Add trace.json, a timeline for Perfetto, to the profile."),
    number<&Settings::trace_events, 1, 100'000'000>(
        "SHMEM_TRACE_EVENTS", "a whole number from 1 to 100000000",
        "The most events in the timeline. Each PE has an equal share, and keeps its first."),
    size<&Settings::symmetric_size, 0, max_segment_size>(
        "SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE", "a size up to 16T, such as 512M or 1.5G",
        "Each PE's heap. By default its share of the node's memory and at least 2G, committed when touched;\n"
        "    where a NIC pins it, a quarter of that share and at most 2G.")
        .in_open_mpi("SHMEM_SYMMETRIC_HEAP_SIZE"),
    size<&Settings::huge_pages, 0, max_segment_size>(
        "SHMEM_HUGE_PAGES", nullptr, "a size, such as 0 or 8G",
        "The most of the heap that may be on huge pages. By default up to 128M get them when they are\n"
        "    allocated, and the rest once it is densely touched."),
    size<&Settings::local_size, 0, max_segment_size>(
        "SHMEM_LOCAL_SIZE", nullptr, "a size up to 16T",
        "The area for shmemx_malloc_local, in programs that call it. The default is the heap's default."),
    toggle<&Settings::touch_pages>(
        "SHMEM_TOUCH_PAGES", "Commit a block's pages when it is allocated, and not at their first use."),
    toggle<&Settings::share_static_data>(
        "SHMEM_SHARE_STATIC_DATA",
        "Put global variables in shared memory, so that the PEs of a node load and store each other's.\n"
        "    Otherwise they stay private, and are reached as windows are. Read when the library is loaded."),
    toggle<&Settings::cross_memory>(
        "SHMEM_CROSS_MEMORY",
        "Let the kernel copy to and from windows within a node. Otherwise the target's agent does."),
    choice<&Settings::network, network_words>("SHMEM_NETWORK", "auto, sockets, ucx or ofi",
                                              "What carries traffic between nodes. auto takes ofi "
                                              "(libfabric) on Slingshot, Omni-Path and EFA, ucx on\n"
                                              "    InfiniBand and RoCE, and otherwise sockets."),
    ports,
    choice<&Settings::transport, transport_words>(
        "SHMEM_TRANSPORT", "auto, rma or am",
        "The route between nodes. auto takes rma where the NIC "
        "does RDMA, and am elsewhere, except that on\n"
        "    UCX 1.16 or later, puts of 128K or more always take rma."),
    choice<&Settings::atomics, atomics_words>(
        "SHMEM_ATOMICS", "auto, cpu or nic",
        "Who performs atomics in a job of several nodes: the CPUs, or the NIC for every one of them. auto "
        "takes\n"
        "    nic if all PEs have the same kind of NIC, and that offloads them or SHMEM_TRANSPORT is rma."),
    choice<&Settings::collective_algorithm, algorithm_words>(
        "SHMEM_COLLECTIVE_ALGORITHM",
        "auto, flat, direct, leaders, pipeline, scatter, circulant, bruck, pairwise, allreduce or allgather",
        "Use this algorithm for every collective that it can perform, even where another is quicker."),
    size<&Settings::am_batch_size, kib, max_am_batch_size>(
        "SHMEM_AM_BATCH_SIZE", nullptr, "a size from 1K to 256K", "The largest batch on the am route."),
    size<&Settings::inline_limit, 8, max_am_batch_size>(
        "SHMEM_INLINE_LIMIT", nullptr, "a size from 8 to 256K",
        "The longest put that travels inline. By default 128 on the rma route, and on the am route the most\n"
        "    that it allows, half a batch."),
    size<&Settings::packet_limit, 0, max_packet_size>("SHMEM_PACKET_LIMIT", nullptr, "a size up to 64M",
                                                      "The longest put that is copied into a packet, if it "
                                                      "fits; longer ones are zero-copy. By default 8K."),
    size<&Settings::packet_size, cache_line, max_packet_size>(
        "SHMEM_PACKET_SIZE", nullptr, "a size from 64 to 64M", "The size of each registered packet."),
    number<&Settings::packet_count, 0, 65536>("SHMEM_PACKET_COUNT", "a whole number up to 65536",
                                              "The packets in each PE's pool."),
    toggle<&Settings::registration_cache>(
        "SHMEM_REGISTRATION_CACHE",
        "Let UCX or libfabric keep the private buffers of transfers registered until they are freed."),
    toggle<&Settings::on_demand_paging>(
        "SHMEM_ON_DEMAND_PAGING", "Register memory without pinning it, where the NIC can fault pages in."),
    toggle_or_auto<&Settings::prefetch>("SHMEM_PREFETCH",
                                        "Have the NIC map each block, window and buffer ahead of use, which "
                                        "commits it. auto does so where the\n"
                                        "    NIC pages on demand."),
    toggle_or_auto<&Settings::read_back>("SHMEM_READ_BACK",
                                         "Complete puts on the rma route with a get, since under PCIe "
                                         "relaxed ordering an acknowledged put may\n"
                                         "    not be visible yet. auto does so on UCX's RDMA links, and "
                                         "where libfabric cannot confirm delivery."),
    toggle<&Settings::nic_fence>("SHMEM_NIC_FENCE", "Rely on the NIC to keep the order on a link with one "
                                                    "RDMA lane. Otherwise every fence and signal on\n"
                                                    "    the rma route costs round trips."),
    size<&Settings::device_size, kib, max_segment_size>("SHMEM_DEVICE_SIZE", nullptr, "a size from 1K to 16T",
                                                        "Each PE's device heap. By default a quarter of its "
                                                        "share of the GPU's free memory, and at least the\n"
                                                        "    first block."),
    size<&Settings::device_piece_size, 4 * kib, max_packet_size>(
        "SHMEM_DEVICE_PIECE_SIZE", nullptr, "a size from 4K to 64M",
        "The pieces in which device memory is staged. A PE pins up to 14 of them."),
    choice<&Settings::device_pointers, recognition_words>(
        "SHMEM_DEVICE_POINTERS", "auto, on or off",
        "Whether local buffers are checked for being on a GPU before shmemx_device_count or\n"
        "    shmemx_malloc_device is called. auto does so in a program that is linked with CUDA."),
    toggle<&Settings::gpudirect>("SHMEM_GPUDIRECT",
                                 "Let the NIC read and write device memory, where UCX can register it."),
    number<&Settings::peer_timeout, 0>(
        "SHMEM_PEER_TIMEOUT", "a whole number of seconds",
        "End the job when a PE on another node has not answered for this long. 0 waits for ever, as a PE\n"
        "    that is stopped in a debugger needs."),
    number<&Settings::virtual_nodes, 1>("SHMEM_VIRTUAL_NODES", "a whole number from 1",
                                        "Split the PEs into this many nodes, which talk over the network."),
};

} // namespace

Settings read_settings(const Environment& environment) {
    Settings settings;
    for (const Setting& setting : table) {
        const char* name = setting.name;
        for (const char* other : {setting.old_name, setting.open_mpi_name}) {
            if (environment(name) == nullptr && other != nullptr) {
                name = other;
            }
        }
        const char* const text = environment(name);
        if (text != nullptr && !setting.parse(settings, text)) {
            fail("{}=\"{}\" is not valid. Set it to {}.", name, text, setting.syntax);
        }
    }
    if (settings.trace && settings.profile.empty()) {
        fail("SHMEM_TRACE is on, but the trace has nowhere to go. Set SHMEM_PROFILE to a directory.");
    }
    return settings;
}

std::string describe_settings(const Settings& settings) {
    std::string text;
    for (const Setting& setting : table) {
        std::string also;
        for (const char* other : {setting.old_name, setting.open_mpi_name}) {
            also += other != nullptr ? fmt::format("; also {}", other) : "";
        }
        text += fmt::format("{} = {}  ({}{})\n    {}\n", setting.name, setting.show(settings), setting.syntax,
                            also, setting.help);
    }
    return text;
}

} // namespace isoshmem
