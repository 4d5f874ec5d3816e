// The embedded PMIx server, through which the PEs find each other.
#pragma once

#include "oshrun/descriptor.hpp"
#include "oshrun/environment.hpp"
#include "oshrun/local/topology.hpp"

#include <string>
#include <vector>

namespace isoshmem::oshrun {

struct ClientEvent {
    enum class Kind { connected, finalized, aborted, answered };

    Kind kind;
    int pe;
    int status = 0;           ///< Of an abort.
    std::string message = {}; ///< Of an abort or an answer.
};

/// Serves one job on this machine. A process has at most one, and it runs until the process leaves by
/// _Exit: PMIx_server_finalize crashes if a client has died in a fence, and has nothing to release that
/// outlives the process and `directory`.
class PmixServer {
public:
    /// Sets environment variables, so no other thread may run yet. `topology` must outlive the server.
    PmixServer(int pes, const std::string& directory, const Topology& topology);
    PmixServer(const PmixServer&) = delete;
    PmixServer& operator=(const PmixServer&) = delete;

    /// The variables by which a PE finds the server.
    Environment environment_for(int pe) const;

    /// Asks each PE that has connected what it is doing.
    void inquire() const;

    /// Rings when there are events to take.
    const Doorbell& news() const;

    /// The events since the last call, in order. A PE goes on only after its event is here.
    std::vector<ClientEvent> take_events();

private:
    void register_job(int pes, const std::string& directory);

    std::string job_name_; ///< secret: it is in the PEs' environment, and nowhere else
};

} // namespace isoshmem::oshrun
