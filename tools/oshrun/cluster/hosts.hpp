// Host lists and host files.
#pragma once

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

/// Parses "a", "user@a:4", "2001:db8::1" or "[2001:db8::1]:4". `where` is for messages. Like the functions
/// below, it throws Error.
Host parse_host(std::string_view word, std::string_view where);

/// Parses "a,b", "a:4,b:4" or "n[1-3]:4".
std::vector<Host> parse_host_list(std::string_view list);

enum class HostFileFormat {
    mpirun,     ///< "name", "name:N" or "name slots=N", each of which may end in "max_slots=M"
    grid_engine ///< "name N queue processors"
};

/// `file` is for messages.
std::vector<Host> parse_host_file(std::string_view text, std::string_view file,
                                  HostFileFormat format = HostFileFormat::mpirun);

/// `origin` says where the path came from.
std::vector<Host> read_host_file(const std::string& file, std::string_view origin = "after --hostfile",
                                 HostFileFormat format = HostFileFormat::mpirun);

} // namespace isoshmem::oshrun
