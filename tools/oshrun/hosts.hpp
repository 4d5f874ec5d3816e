// Host lists, host files, and how many PEs each host gets.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace isoshmem::oshrun {

struct Host {
    std::string name;
    int slots = 0; ///< The most PEs it takes, or 0 if the user did not say.

    bool operator==(const Host&) const = default;
};

/// Parses "a,b" or "a:4,b:4". Like the functions below, it throws Error.
std::vector<Host> parse_host_list(std::string_view list);

/// Parses lines of the forms "name", "name:N" and "name slots=N". `file` is for messages.
std::vector<Host> parse_host_file(std::string_view text, std::string_view file);

std::vector<Host> read_host_file(const std::string& file);

/// Returns the hosts that get PEs, once each, with `slots` the number they get. Stated slots fill in
/// order; the hosts without any share the rest evenly, a host named twice getting two shares.
std::vector<Host> place(std::vector<Host> hosts, int pes);

} // namespace isoshmem::oshrun
