// Fuzzes host lists and host files, and the placing of PEs on what they give. Each input is read as both.
#include "oshrun/hosts.hpp"
#include "fuzz/require.hpp"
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
    for (const auto& [name, slots] : hosts) {
        require(!name.empty() && name.front() != '-' && is_printable(name) &&
                    name.find_first_of(" \"#$&'()*,/:;<=>?[\\]`{|}~") == name.npos,
                "a name is safe to hand to ssh and to other launchers");
        require(slots >= 0, "slots are not negative");
        list += (list.empty() ? "" : ",") + name + (slots != 0 ? fmt::format(":{}", slots) : "");
        file += name + (slots != 0 ? fmt::format("\tslots={}", slots) : "") + " # comment\r\n";
    }
    require(parse_host_list(list) == hosts && parse_host_file(file, "file") == hosts,
            "the same hosts can be written as a list and as a file");
}

void check_placement(const Hosts& hosts, int pes) {
    std::map<std::string, std::int64_t> room;
    std::int64_t all_room = 0;
    for (const auto& [name, slots] : hosts) {
        room[name] += slots != 0 ? slots : INT_MAX;
        all_room += slots != 0 ? slots : INT_MAX;
    }
    try {
        std::int64_t placed = 0;
        for (const auto& [name, count] : place(hosts, pes)) {
            require(count > 0 && count <= std::exchange(room[name], 0),
                    "a host comes once, within its slots");
            placed += count;
        }
        require(placed == pes, "every PE is placed");
    } catch (const Error& error) {
        require(all_room < pes, "only too few slots prevent a placement");
        check_error(error, "the hosts");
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
    check_spellings(hosts);
    for (const int pes : {1, 7, 1000, INT_MAX}) {
        check_placement(hosts, pes);
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    check_parser([&] { return parse_host_list(text); }, "--host");
    check_parser([&] { return parse_host_file(text, "file"); }, "file");
    return 0;
}
