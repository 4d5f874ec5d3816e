#include "fabric/sockets/start.hpp"

#include "base/error.hpp"
#include "fabric/interfaces.hpp"
#include "fabric/sockets/worker.hpp"
#include "job/machine.hpp"

#include <sodium.h>
#include <sys/resource.h>

namespace isoshmem::fabric {
namespace {

class SocketsFabric final : public Fabric {
public:
    explicit SocketsFabric(const Options& options) : host_{options, loopback_key(), {}, {}} {
        if (sodium_init() < 0) {
            fail("libsodium cannot start. Check its installation.");
        }
        capabilities.name = "sockets";
        host_.interfaces =
            sockets::find_interfaces(interfaces_for(std::getenv("UCX_NET_DEVICES"), options.loopback_only));
        for (const sockets::Interface& interface : sockets::find_interfaces(nullptr)) {
            host_.all_addresses.push_back(interface.address);
        }
    }

    std::unique_ptr<Worker> make_worker(Receiver& receiver) override {
        return std::make_unique<sockets::Worker>(host_, receiver, !std::exchange(has_listener_, true));
    }

    // Each may connect to every PE, and each PE's to this one. Half of the descriptors are left to the
    // program.
    std::size_t most_workers() const override {
        rlimit limit{};
        getrlimit(RLIMIT_NOFILE, &limit);
        return limit.rlim_max / 2 / (2 * static_cast<std::size_t>(host_.options.n_pes) + 1);
    }

private:
    sockets::Host host_;
    bool has_listener_ = false;
};

} // namespace

std::unique_ptr<Fabric> start_sockets(const Options& options) {
    return std::make_unique<SocketsFabric>(options);
}

} // namespace isoshmem::fabric
