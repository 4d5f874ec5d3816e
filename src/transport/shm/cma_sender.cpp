#include "transport/shm/cma_sender.hpp"

#include "transport/transport.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif
#include <sys/prctl.h>
#include <sys/uio.h>

#include <cerrno>

namespace isoshmem {
namespace {

// The kernel moves under 2 GiB in one call.
constexpr std::size_t most_bytes_a_call = gib;

/// One side of a system call.
class Pieces {
public:
    void add(std::uintptr_t address, std::size_t size) {
        if (count_ != 0 && address == end_) {
            pieces_[count_ - 1].iov_len += size;
        } else {
            pieces_[count_++] = {reinterpret_cast<void*>(address), size};
        }
        end_ = address + size;
    }

    bool is_full() const { return count_ == pieces_.size(); }
    const iovec* data() const { return pieces_.data(); }
    std::size_t count() const { return count_; }

private:
    std::array<iovec, 256> pieces_;
    std::size_t count_ = 0;
    std::uintptr_t end_ = 0;
};

// Makes as much of the copy, from byte `done` on, as one system call can. Returns as that does.
ssize_t copy_some(const StridedTransfer& copy, Access access, std::int32_t process, std::uintptr_t theirs,
                  std::size_t done) {
    Pieces here;
    Pieces there;
    const std::size_t end = std::min(copy.blocks.bytes(), done + most_bytes_a_call);
    for (std::size_t block = done / copy.blocks.size, skipped = done % copy.blocks.size;
         done < end && !here.is_full() && !there.is_full(); ++block, skipped = 0) {
        const std::size_t size = std::min(copy.blocks.size - skipped, end - done);
        const auto start = [&](std::ptrdiff_t stride) {
            return block * static_cast<std::size_t>(stride) + skipped;
        };
        here.add(reinterpret_cast<std::uintptr_t>(copy.local.start) + start(copy.local.stride), size);
        there.add(theirs + start(copy.remote.stride), size);
        done += size;
    }
    const auto call = access == Access::write ? process_vm_writev : process_vm_readv;
    return call(process, here.data(), here.count(), there.data(), there.count(), 0);
}

} // namespace

// Under Yama this admits the user's other processes, which can open the heap anyway. A process has one such
// setting, and UCX and MPI rely on this value of it. Without Yama the call fails, harmlessly.
void CmaSender::admit_local_peers() {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
}

// On an x86 CPU without fast short string moves, the kernel copies less than 8 bytes one at a time.
bool CmaSender::tears_words() {
#if defined(__x86_64__)
    constexpr unsigned fast_short_moves = 1U << 4;
    unsigned unused = 0;
    unsigned features = 0;
    return __get_cpuid_count(7, 0, &unused, &unused, &unused, &features) == 0 ||
           (features & fast_short_moves) == 0;
#else
    return false;
#endif
}

void CmaSender::put_strided(const StridedTransfer& put) {
    if (!copy(put, Access::write)) {
        mailbox_.put_strided(put);
    }
}

void CmaSender::get_strided(const StridedTransfer& get) {
    if (!copy(get, Access::read)) {
        mailbox_.get_strided(get);
    }
    std::atomic_thread_fence(std::memory_order_acquire); // as in DirectSender::get
}

void CmaSender::probe(Location remote, int pe) {
    std::byte byte{};
    copy(StridedTransfer::of({pe, remote, &byte, 1}), Access::read);
}

bool CmaSender::copy(const StridedTransfer& transfer, Access access) {
    const int pe = transfer.pe;
    mailbox_.complete(pe); // a short put may have gone that way, and this copy must not overtake it
    const Location remote = transfer.remote.start;
    const SharedSegments& peer = transport_.memory.files_of(pe);
    // The ranges of an executable are equally far apart in every process.
    std::uintptr_t theirs = peer.statics_address + offset_in(transport_.segments.local(Segment::statics),
                                                             transport_.segments.local(remote));
    if (is_window(remote.segment)) {
        const Extent extent =
            extent_of(transfer.blocks, transfer.remote.stride).value_or(Extent{0, SIZE_MAX});
        theirs = transport_.segments.address_in_window(remote + (0 - extent.before), extent.size, pe) +
                 extent.before;
    }
    for (std::size_t done = 0; done < transfer.blocks.bytes();) {
        if (const ssize_t copied = copy_some(transfer, access, peer[Segment::heap].process, theirs, done);
            copied > 0) {
            done += static_cast<std::size_t>(copied);
        } else if (errno == EFAULT) {
            fail("cannot copy between {} and the memory of PE {}, since one of them is not mapped. Check the "
                 "count, and keep a window's memory until the window is destroyed.",
                 static_cast<const void*>(transfer.local.start), pe);
        } else if (errno == ESRCH) {
            give_way_to_the_cause();
            fail("cannot reach the memory of PE {}, which has probably ended. Look for its error.", pe);
        } else {
            transport_.peer(pe) = PeerKind::local_without_cma;
            return false;
        }
    }
    return true;
}

} // namespace isoshmem
