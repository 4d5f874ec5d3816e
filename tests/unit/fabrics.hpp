// Two ends of a fabric in one process.
#pragma once

#include "fabric/ofi/start.hpp"
#include "fabric/sockets/start.hpp"
#include "fabric/ucx/start.hpp"

#include <deque>

namespace isoshmem::test {

using StartFabric = std::unique_ptr<fabric::Fabric> (*)(const fabric::Options&);

inline const std::map<std::string, StartFabric> every_fabric{
#ifdef ISOSHMEM_LIBFABRIC_DIR
    {"ofi", [](const fabric::Options& options) { return fabric::start_ofi(options, "tcp"); }},
#endif
    {"sockets", fabric::start_sockets},
    {"ucx", fabric::start_ucx}};

inline Settings settings_with(std::string_view name, const char* value) {
    return read_settings([&](const char* asked) { return asked == name ? value : nullptr; });
}

/// Keeps what it receives.
struct FabricEnd final : fabric::Receiver {
    struct Received {
        std::vector<std::byte> header;
        std::vector<std::byte> data;
        fabric::Payload* payload;
        void* reply_to;
    };

    FabricEnd(StartFabric start, int pe, fabric::Secret key = {1})
        : secret(key),
          fabric(start(
              {.settings = settings, .my_pe = pe, .n_pes = 2, .loopback_only = true, .secret = &secret})),
          worker(fabric->make_worker(*this)) {}

    bool receive(const fabric::Arrival& arrival) override {
        Received& message = received.emplace_back();
        message = {{arrival.header.begin(), arrival.header.end()},
                   std::vector<std::byte>(arrival.size),
                   arrival.payload,
                   arrival.reply_to};
        if (arrival.payload == nullptr) {
            std::copy_n(arrival.data, arrival.size, message.data.data());
        }
        return true;
    }

    Settings settings = settings_with("SHMEM_ATOMICS", "nic");
    fabric::Secret secret;
    std::unique_ptr<fabric::Fabric> fabric;
    std::unique_ptr<fabric::Worker> worker;
    std::deque<Received> received;
};

struct FabricPair {
    explicit FabricPair(StartFabric start) : one(start, 0), other(start, 1) {}
    FabricPair(const FabricPair&) = delete;
    FabricPair& operator=(const FabricPair&) = delete;
    ~FabricPair() {
        one.worker->expects_hang_ups = other.worker->expects_hang_ups = true;
        Completion closed;
        endpoint.close(closed);
        poll_until([&] { return closed.done(); });
    }

    void poll_until(const auto& is_done) {
        while (!is_done()) {
            one.worker->poll();
            other.worker->poll();
        }
    }

    FabricEnd one;
    FabricEnd other;
    fabric::Endpoint& endpoint = one.worker->connect(1, other.worker->address());
};

} // namespace isoshmem::test
