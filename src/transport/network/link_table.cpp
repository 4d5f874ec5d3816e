#include "transport/network/link_table.hpp"

#include "transport/transport.hpp"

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
    if (transport_.peer(pe) == PeerKind::unconnected) {
        transport_.peer(pe) = link.does_rdma() ? PeerKind::remote_with_rdma : PeerKind::remote;
    }
    by_pe_[static_cast<std::size_t>(pe)].store(&link, std::memory_order_release);
    lock.unlock();

    // The agent has slept meanwhile, and if another connection follows it will not find the lock free.
    worker_.request(Worker::tick);
    transport_.progress.agent().doorbell().ring_if_asleep();
    if (transport_.settings.debug) {
        report(fmt::format("connected to PE {}, {} RDMA", pe,
                           transport_.peer(pe) == PeerKind::remote_with_rdma ? "with" : "without"));
    }
    return link;
}

} // namespace isoshmem
