// The cma route: the kernel copies to and from a local peer's memory that is not mapped here (cross-memory
// attach). A copy is over on return. What the kernel refuses, or cannot do, goes to the mailbox.
#pragma once

#include "routes/shm/mailbox_sender.hpp"

namespace isoshmem {

class CmaSender final : public Sender {
public:
    CmaSender(Transport& transport, MailboxSender& mailbox) : transport_(transport), mailbox_(mailbox) {}

    /// Lets the node's other PEs attach to this process, where the system only allows that with consent.
    static void admit_local_peers(const Transport& transport);

    /// See RoutePolicy.
    static std::size_t longest_torn_word();

    void put_strided(const StridedTransfer& put) override;
    void get_strided(const StridedTransfer& get) override;
    void atomic(const Atomic& atomic) override { mailbox_.atomic(atomic); }

    bool is_asynchronous() const override { return false; }

    /// Finds out whether the kernel refuses, by reading a byte.
    void probe(Location remote, int pe);

private:
    /// False if the kernel refuses, which the PE's PeerKind then records.
    bool copy(const StridedTransfer& transfer, Access access);

    Transport& transport_;
    MailboxSender& mailbox_;
};

} // namespace isoshmem
