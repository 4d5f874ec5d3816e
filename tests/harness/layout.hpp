// How a test job is spread over virtual nodes, and which routes must result.
#pragma once

#include <iosfwd>
#include <string>

namespace isoshmem::test {

enum class Network {
    direct,    ///< One node.
    automatic, ///< Nothing is forced, which over TCP means am.
    am,
    rma,  ///< Data between nodes, and every atomic, by rma.
    mixed ///< Data between nodes by rma, atomics by am.
};

struct Layout {
    Network network = Network::direct;
    int pes = 1;
    int nodes = 1;
    bool round_robin = false;

    /// Reads a name such as "am-7on3", "am-7on3rr" or "direct-8". Throws std::invalid_argument.
    static Layout named(const std::string& name);

    std::string name() const;
    int node_of(int pe) const { return round_robin ? pe % nodes : pe * nodes / pes; }
    bool data_by_rma() const { return network == Network::rma || network == Network::mixed; }
};

std::ostream& operator<<(std::ostream& stream, const Layout& layout);

/// The environment variable through which a job's PEs learn what layout to expect.
inline constexpr const char* layout_variable = "TEST_LAYOUT";

} // namespace isoshmem::test
