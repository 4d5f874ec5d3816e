// What oshverify has found, as text and as JSON.
#pragma once

#include <shmemx.h>

#include <string>
#include <vector>

namespace isoshmem::oshverify {

struct Check {
    const char* name;
    const char* guarantee;
    const char* remedy;
    long trials = 0; ///< of all PEs
    long failures = 0;
};

struct Measurement {
    const char* name;
    double value;
    const char* unit;
};

struct Report {
    int pes;
    int nodes;
    int target; ///< PE 0's, to which the network and the measurements refer
    shmemx_network_info_t network;
    std::string network_choice;
    shmemx_route_t data_route;
    shmemx_route_t atomic_route;
    std::vector<std::string> warnings{};
    std::vector<Check> checks{};
    std::vector<Measurement> measurements{};

    bool has_passed() const;
    std::string as_text() const;
    std::string as_json() const;
};

} // namespace isoshmem::oshverify
