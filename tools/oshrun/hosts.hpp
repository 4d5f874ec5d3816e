// Host lists, host files, and how many PEs each host gets.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace isoshmem::oshrun {

struct Host {
    std::string name;
    int slots = 0;     ///< The PEs it is meant to take, or 0 if the user did not say.
    int max_slots = 0; ///< The most it takes even when oversubscribed, or 0 for no limit.

    bool operator==(const Host&) const = default;
};

struct Placement {
    std::optional<int> per_node = std::nullopt; ///< Stands in for the slots of every host.
    bool round_robin = false;
    bool oversubscribe = false;
};

/// Parses "a,b" or "a:4,b:4". Like the functions below, it throws Error.
std::vector<Host> parse_host_list(std::string_view list);

/// Parses lines of the forms "name", "name:N" and "name slots=N", each of which may end in
/// "max_slots=M". `file` is for messages.
std::vector<Host> parse_host_file(std::string_view text, std::string_view file);

std::vector<Host> read_host_file(const std::string& file);

/// Returns the hosts that get PEs, once each, with `slots` the number they get. Stated slots fill in
/// order; the hosts without any share the rest evenly, a host named twice getting two shares. Round robin
/// shares all PEs evenly, as far as the slots allow.
std::vector<Host> place(std::vector<Host> hosts, int pes, const Placement& placement = {});

} // namespace isoshmem::oshrun
