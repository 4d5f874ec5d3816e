// What the NICs can do, as far as UCX tells. Pure functions.
//
// Its API names an endpoint's lanes from version 1.14 on. All else has to be read from its debug text.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace isoshmem {

/// Transports on devices, each such as "rc_mlx5/mlx5_0:1".
using Resources = std::vector<std::string>;

/// Those named by the lines of a print_info function's text that have this word: " resource " for a
/// context's, "atomics:" for those on which a worker offers atomics, " lane[" for an endpoint's, " amo#" for
/// its atomics'.
Resources resources_in(std::string_view description, std::string_view word);

Resources with_rdma(Resources resources);

/// Whether an endpoint with these lanes has a single one with RDMA, and that executes operations in order.
bool has_one_ordered_lane(const Resources& lanes);

/// Major and minor.
using UcxVersion = std::array<unsigned, 2>;

/// Whether a put on those lanes waits for the NIC's fence. Under adaptive routing, mlx5 places writes out of
/// order unless they have a flag, which UCX sets from 1.22 on (uct_rc_mlx5_ep_fence_put).
bool fence_holds_puts(const Resources& lanes, UcxVersion version);

/// The device of a resource, such as "mlx5_0:1".
std::string device_of(const std::string& resource);

/// The RDMA ports on which this version can complete transfers.
std::set<std::string> usable_ports(const Resources& resources, UcxVersion version);

/// Whether a context has RDMA only on transports that raise no event, such as EFA's. If it is asked for
/// wake-up events, UCX passes those over.
bool rdma_lacks_events(const Resources& resources);

/// Errs towards yes: any transport that is not known to be software, which includes CUDA's.
bool has_hardware_transport(const Resources& resources);

/// Equal for workers that offer NIC atomics through the same drivers, and 0 for one that offers none.
std::uint64_t atomics_signature(const Resources& resources);

/// From the text of ucp_mem_print_info and its context's resources. Errs towards no.
bool memory_is_on_rdma_nic(std::string_view memory, const Resources& resources);

} // namespace isoshmem
