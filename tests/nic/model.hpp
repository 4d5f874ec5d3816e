// A model of an RDMA NIC that is as hostile as hardware may be. It is preloaded in front of UCX or
// libfabric, which still carries messages over TCP. Puts, gets and atomics reach the target's memory by
// cross-memory attach from a thread of the model's, so the target takes no part.
//
// Whatever its traits:
//   - A flush ends when the puts are acknowledged. They become visible later, in pieces and out of order, as
//     under PCIe relaxed ordering. Only a get or an atomic through the same adapter waits for those before
//     it.
//   - ucp_worker_fence acts on the next operation that each lane posts, and on no later one.
//   - A put may overtake a get or an atomic.
//   - Atomics exclude each other, but not the CPU's.
//   - The send queue is short, and now and then full. What does not fit waits for the next progress, and
//     anything may overtake a put that waits.
//
// MODEL_NIC has the traits, with commas between them, and MODEL_NIC_SEED the seed.
//   infiniband      none of the following
//   two-lanes       operations take either of two paths of one port, with no order between those
//   two-adapters    puts take the first adapter and gets the second, unless NET_DEVICES leaves only one
//   strong-order    UCX is of version 1.22, whose fenced puts wait for the puts before them
//   late-atomics    what an atomic writes becomes visible late too; only one PE may update each word
//   efa             no order at all, no atomics, and no wake-up events; if asked for those, its links are TCP
//   old-efa         the same in UCX 1.19, which cannot flush them
//   pins            registering commits memory; otherwise it pages on demand
//   roomy           the send queue is never full
//   free            puts and atomics are over at once, and move nothing
//   tcp-link        the links between PE 0 and the last PE are TCP
//   emulating-link  PE 1's links emulate atomics, although its NIC offers them
//   other-driver    PE 1 has another kind of NIC
//   ignores-fence, loses-atomics   these break a guarantee
//
// In front of libfabric it checks every key, binding and descriptor, has six endpoints, and often answers
// -FI_EAGAIN.
//   slingshot       the cxi provider: no order at all, so only delivery completion shows that a put is
//   visible verbs           verbs;ofi_rxm, which accepts FI_DELIVERY_COMPLETE and ignores it; with two-lanes,
//   reads may
//                   overtake writes that have not been acknowledged
//   every-mode      it demands all five FI_MR_ bits
//   no-vni          no domain opens
//   ignores-delivery   this breaks a guarantee
#pragma once

#include <cstddef>

namespace isoshmem::model_nic {

/// The calls of UCX in this process.
struct Counts {
    long puts;
    long gets;
    long atomics;
    long flushes;
    long fences;
    long active_messages;
    long pinned_bytes;      ///< in ranges of at least a huge page
    long pinned_huge_bytes; ///< of those, on huge pages at the time
};

} // namespace isoshmem::model_nic

extern "C" {

isoshmem::model_nic::Counts model_nic_counts();

/// What the library has set NET_DEVICES to, or an empty text.
const char* model_nic_devices();

/// Whether a remote access to this memory would take no page fault in the NIC.
bool model_nic_has_mapped(const void* address, std::size_t size);
}
