#include "api/define.hpp"

#include <fmt/format.h>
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
        fill_text(info.ucx_version, ucx().version());
        for (const std::string& resource : with_rdma(network->ucx_context().resources())) {
            const std::string device_and_port = resource.substr(resource.find('/') + 1);
            devices.insert(device_and_port.substr(0, device_and_port.find(':')));
        }
        if (!job.layout->on_my_node(pe)) {
            Channel& service = network->channels().service();
            const Link& link = service.links().link_to(pe);
            const std::scoped_lock lock(service.worker());
            const Resources lanes = link.lanes();
            fill_text(info.link, fmt::format("{}", fmt::join(lanes, ", ")));
            info.link_does_rdma = with_rdma(lanes).empty() ? 0 : 1;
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
// clang-format on
