// The cma route: the kernel copies to and from a local peer's memory that is not mapped here (cross-memory
// attach). A copy is over on return. What the kernel refuses, or cannot do, goes to the mailbox.
#pragma once

#include "transport/shm/mailbox_sender.hpp"

namespace isoshmem {

class CmaSender {
public:
    CmaSender(Transport& transport, MailboxSender& mailbox) : transport_(transport), mailbox_(mailbox) {}

    /// Lets the other PEs attach to this process, where the system only allows that with consent.
    static void admit_local_peers();

    /// See RoutePolicy.
    static bool tears_words();

    void put(Transfer put) { put_strided(StridedTransfer::of(put)); }
    void get(Transfer get) { get_strided(StridedTransfer::of(get)); }
    void put_strided(const StridedTransfer& put);
    void get_strided(const StridedTransfer& get);
    void put_signal(const Transfer& put, const Atomic& signal) { put_fence_signal(*this, put, signal); }
    void atomic(Atomic atomic) { mailbox_.atomic(atomic); }
    void fence() { mailbox_.fence(); }
    void flush(Completion& done, std::optional<int> pe) { mailbox_.flush(done, pe); }

    /// Finds out whether the kernel refuses, by reading a byte.
    void probe(Location remote, int pe);

private:
    /// False if the kernel refuses, which the PE's PeerKind then records.
    bool copy(const StridedTransfer& transfer, Access access);

    Transport& transport_;
    MailboxSender& mailbox_;
};

} // namespace isoshmem
