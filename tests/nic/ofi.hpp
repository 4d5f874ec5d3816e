// What the model NIC knows of libfabric's objects. They are those of tcp;ofi_rxm, with some of their
// functions replaced.
#pragma once

#include "nic/engine.hpp"

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

namespace isoshmem::model_nic::ofi {

/// Ends the process, since the library has done what the provider's manual forbids.
void require(bool holds, const char* rule);

bool demands(int mode);

/// Its address is its key and its descriptor, so an initiator reads it from the target's memory.
struct Region {
    fid_mr handle{};
    std::uint64_t base = 0;
    std::size_t size = 0;
    std::uint64_t access = 0;
    const fid* endpoint = nullptr;
    bool is_enabled = false;

    void require_access(std::uint64_t address, std::size_t length, std::uint64_t kind,
                        const fid* through) const;
};

/// It goes in front of an endpoint's address.
struct Target {
    pid_t process;
    const fid* endpoint;
};

struct EndpointModel {
    fid_av* addresses = nullptr;
    fid_cq* queue = nullptr;
    std::map<fi_addr_t, Target> connected{};
};

struct QueueModel {
    std::deque<void*> ended{};
    std::size_t under_way = 0;
    int signal = -1; ///< an eventfd
    int events = -1; ///< an epoll descriptor for that and for TCP's
};

struct Provider {
    std::mutex mutex; ///< it is not held during a call of the engine, which may call back
    std::deque<Region> regions;
    std::map<const fid*, EndpointModel> endpoints;
    std::map<const void*, QueueModel> queues;
    std::map<std::pair<fid_av*, fi_addr_t>, Target> targets;
    Engine engine{[this](Handle queue) { wake(queue); }};

    void wake(Handle queue);
};

Provider& provider();

/// Gives the object a table of functions that `change` has altered. The first table is kept in `original`.
template <class Table>
void replace(Table*& table, Table& original, const auto& change) {
    static Table changed = [&] {
        Table copy = original = *table;
        change(copy);
        return copy;
    }();
    table = &changed;
}

void take_over_transfers(fid_ep& endpoint);

} // namespace isoshmem::model_nic::ofi
