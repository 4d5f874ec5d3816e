#include "routes/shm/cma_sender.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif
#include <sys/prctl.h>
#include <sys/uio.h>

#include <cerrno>
#include <fstream>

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

// The process itself first, and without init.
std::vector<pid_t> ancestry_of(pid_t process) {
    std::vector<pid_t> ancestry;
    while (process > 1) {
        ancestry.push_back(process);
        std::ifstream status(fmt::format("/proc/{}/status", std::exchange(process, 0)));
        for (std::string line; std::getline(status, line);) {
            process = line.starts_with("PPid:") ? std::stoi(line.substr(line.find(':') + 1)) : process;
        }
    }
    return ancestry;
}

} // namespace

// Yama lets a process name one other, whose descendants may then attach. That is the launcher's daemon as a
// rule. If the PEs have no common ancestor, the kernel refuses them, and they use the mailbox.
void CmaSender::admit_local_peers(const Transport& transport) {
    std::vector<pid_t> common = ancestry_of(getpid());
    for (const int pe : transport.layout.local_pes()) {
        if (pe != transport.layout.my_pe()) {
            const std::vector<pid_t> theirs =
                ancestry_of(transport.memory.files_of(pe)[Segment::heap].process);
            common.erase(common.begin(), std::ranges::find_first_of(common, theirs));
        }
    }
    if (!common.empty() && common.front() != getpid()) {
        prctl(PR_SET_PTRACER, common.front(), 0, 0, 0);
    }
}

// Only x86 is known to copy 8 bytes whole; POWER makes two stores of them. Without fast short string moves,
// it copies less than that one byte at a time.
std::size_t CmaSender::longest_torn_word() {
#if defined(__x86_64__)
    constexpr unsigned fast_short_moves = 1U << 4;
    unsigned unused = 0;
    unsigned features = 0;
    __get_cpuid_count(7, 0, &unused, &unused, &unused, &features);
    return (features & fast_short_moves) != 0 ? 1 : 4;
#else
    return 8;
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
    // A short put may have gone by the mailbox, and this copy must not overtake it.
    await(transport_.progress, mailbox_, mailbox_.is_incomplete() ? mailbox_.mark(pe) : 0);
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
