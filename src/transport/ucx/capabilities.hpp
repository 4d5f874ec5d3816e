// What the NICs can do, as far as UCX tells. Pure functions.
//
// Its API names an endpoint's transports from version 1.14 on. All else has to be read from its debug text. A
// wrong answer costs speed and never correctness: UCX emulates what the NIC lacks, and the agent serves that.
#pragma once

#include <string_view>

namespace isoshmem {

/// From the text of ucp_context_print_info. Errs towards yes: any transport that is not known to be software.
bool context_has_rdma_device(std::string_view description);

/// From the same text. Errs towards no, since CUDA's transports count as devices above.
bool context_has_rdma_nic(std::string_view description);

/// From the text of ucp_mem_print_info and that of its context. Errs towards no.
bool memory_is_on_rdma_nic(std::string_view memory, std::string_view context);

/// From a name that ucp_ep_query gives.
bool transport_does_rdma(std::string_view name);

/// From the text of ucp_ep_print_info.
bool endpoint_does_rdma(std::string_view description);

/// From the same text: UCX would perform atomics on this very process's memory with the CPU.
bool endpoint_has_own_cpu_atomics(std::string_view description);

/// From the text of ucp_worker_print_info.
bool worker_has_nic_atomics(std::string_view description);

} // namespace isoshmem
