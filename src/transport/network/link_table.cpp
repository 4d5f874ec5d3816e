#include "transport/network/link_table.hpp"

#include "transport/transport.hpp"

#include <fmt/format.h>

namespace isoshmem {

LinkTable::LinkTable(Transport& transport, Worker& worker)
    : by_pe_(transport.peers.size()), transport_(transport), worker_(worker) {}

Link& LinkTable::connect(int pe) {
    const PeerAddress& address = transport_.network->addresses().of(pe);
    std::unique_lock lock(worker_);
    if (Link* const made_meanwhile = find(pe)) {
        return *made_meanwhile;
    }
    connecting_to_ = pe;
    Link& link = links_.emplace_back(worker_.handle(), pe, address);
    connecting_to_ = -1;
    const Settings& settings = transport_.settings;
    const Resources lanes = link.lanes();
    const bool does_rdma = !with_rdma(lanes).empty();
    // UCX 1.16 queues a put even when told not to, and another operation could then use up its fence.
    link.rma.is_ordered =
        settings.nic_fence && has_one_ordered_lane(lanes) && ucx_version() != std::array{1U, 16U};
    link.rma.reads_back = settings.read_back.value_or(does_rdma);
    if (transport_.peer(pe) == PeerKind::unconnected) {
        transport_.peer(pe) = does_rdma ? PeerKind::remote_with_rdma : PeerKind::remote;
    }
    by_pe_[static_cast<std::size_t>(pe)].store(&link, std::memory_order_release);
    lock.unlock();

    // The agent has slept meanwhile, and if another connection follows it will not find the lock free.
    worker_.request(Worker::tick);
    transport_.progress.agent().doorbell().ring_if_asleep();
    if (settings.debug) {
        report(fmt::format("connected to PE {} by {}", pe, fmt::join(lanes, ", ")));
    }
    return link;
}

} // namespace isoshmem
