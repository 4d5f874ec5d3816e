#include "api/define.hpp"
#include "job/nics.hpp"

#include <fmt/ranges.h>
#include <shmem/extensions/network.h>

#include <set>

namespace isoshmem::api {
namespace {

template <std::size_t size>
void fill_text(char (&field)[size], std::string_view text) {
    field[text.copy(field, size - 1)] = '\0';
}

shmemx_network_info_t describe_network(int pe) {
    pe = runtime().default_context().world_pe(pe);
    const Job& job = runtime().job();
    shmemx_network_info_t info{};
    fill_text(info.atomic_policy,
              fmt::format("{}, because {}", job.atomics.by_nic ? "nic" : "cpu", job.atomics.reason));
    std::set<std::string> devices = rdma_devices();
    if (Network* const network = job.network()) {
        const fabric::Capabilities& capabilities = network->fabric().capabilities;
        fill_text(info.ucx_version, capabilities.library == "UCX" ? capabilities.version : "");
        devices.insert(capabilities.nics.begin(), capabilities.nics.end());
        if (!job.layout->on_my_node(pe)) {
            Worker& service = network->service().worker;
            const fabric::Endpoint& endpoint = service.link_to(pe).endpoint;
            {
                const std::scoped_lock lock(service);
                network->service().am.ping(*service.find(pe), true); // which path it takes shows only then
            }
            runtime().default_context().start_quiet().await(runtime().progress());
            const std::scoped_lock lock(service);
            fill_text(info.link, endpoint.describe());
            info.link_does_rdma = endpoint.does_rdma ? 1 : 0;
        }
    }
    fill_text(info.rdma_devices, fmt::format("{}", fmt::join(devices, ", ")));
    return info;
}

} // namespace
} // namespace isoshmem::api

using namespace isoshmem::api;

// clang-format off
ISOSHMEM_DEFINE_EXTENSION(void, shmemx_network_info, (int pe, shmemx_network_info_t* info),
                          void(*required("info", info) = describe_network(pe)))
ISOSHMEM_DEFINE_EXTENSION(const char*, shmemx_network, (), isoshmem::runtime().job().network_description.c_str())
// clang-format on
