// Fuzzes host lists and host files, and the placing of PEs on what they give. Each input is read as both.
#include "fuzz/require.hpp"
#include "oshrun/cluster/placement.hpp"
#include "oshrun/error.hpp"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <map>
#include <utility>

using namespace isoshmem::oshrun;
using namespace isoshmem::test;

namespace {

using Hosts = std::vector<Host>;

bool is_printable(std::string_view text) {
    return std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

void check_error(const Error& error, std::string_view start) {
    const std::string_view message = error.what();
    require(error.status() == status_usage, "bad input gives the status of bad usage");
    require(message.starts_with(start), "a message says where the fault is");
    require(is_printable(message) && message.size() < 400, "a message is one short line of plain text");
}

void check_spellings(const Hosts& hosts) {
    std::string list;
    std::string file;
    Hosts listed;
    for (const auto& [name, slots, max_slots] : hosts) {
        require(!name.empty() && name.front() != '-' && is_printable(name) &&
                    name.find_first_of(" \"#$&'()*,/;<=>?[\\]`{|}~") == name.npos,
                "a name is safe to hand to ssh and to other launchers");
        require(slots >= 0, "slots are not negative");
        require(max_slots == 0 || (slots > 0 && slots <= max_slots), "slots are within their limit");
        const std::size_t start = name.find('@') + 1;
        const std::string bracketed =
            name.find(':') != name.npos ? name.substr(0, start) + '[' + name.substr(start) + ']' : name;
        require(name[start] != '-', "nor is what follows the user");
        list += (list.empty() ? "" : ",") + bracketed + (slots != 0 ? fmt::format(":{}", slots) : "");
        listed.push_back({.name = name, .slots = slots});
        file += name + (slots != 0 ? fmt::format("\tslots={}", slots) : "") +
                (max_slots != 0 ? fmt::format(" max_slots={}", max_slots) : "") + " # comment\r\n";
    }
    require(parse_host_list(list) == listed && parse_host_file(file, "file") == hosts,
            "the same hosts can be written as a list and as a file");
}

void check_placement(const Hosts& hosts, int pes, const Placement& placement) {
    std::map<std::string, std::int64_t> room;
    for (const Host& host : hosts) {
        const int limit = placement.oversubscribe ? host.max_slots : host.slots;
        room[host.name] += limit != 0 ? limit : INT_MAX;
    }
    std::int64_t all_room = 0;
    bool has_small_host = false;
    for (auto& [name, slots] : room) {
        has_small_host = has_small_host || slots < placement.per_node.value_or(0);
        slots = placement.per_node ? *placement.per_node : slots;
        all_room += slots;
    }
    try {
        std::int64_t placed = 0;
        for (const Host& host : place(hosts, pes, placement)) {
            require(host.slots > 0 && host.slots <= std::exchange(room[host.name], 0),
                    "a host comes once, within its slots");
            placed += host.slots;
        }
        require(placed == pes && !has_small_host, "every PE is placed, where there is room");
    } catch (const Error& error) {
        require(all_room < pes || has_small_host, "only too few slots prevent a placement");
        check_error(error, "the host");
    }
}

void check_parser(const auto& parse, std::string_view where) {
    Hosts hosts;
    try {
        hosts = parse();
    } catch (const Error& error) {
        return check_error(error, where);
    }
    require(!hosts.empty(), "there is a host, or an error");
    hosts.resize(std::min<std::size_t>(hosts.size(), 4096)); // a few bytes of ranges can name far more
    check_spellings(hosts);
    for (const int pes : {1, 7, 1000, INT_MAX}) {
        for (const Placement& placement : {Placement{}, Placement{.round_robin = true},
                                           Placement{.oversubscribe = true}, Placement{.per_node = 4}}) {
            check_placement(hosts, pes, placement);
        }
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    check_parser([&] { return parse_host_list(text); }, "--host");
    check_parser([&] { return parse_host_file(text, "file"); }, "file");
    return 0;
}
