#include "heap/cross_memory.hpp"

#include "base/bytes.hpp"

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
ssize_t copy_some(const CrossMemory::Copy& copy, std::int32_t process, std::uintptr_t theirs,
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
        here.add(reinterpret_cast<std::uintptr_t>(copy.ours) + start(copy.our_stride), size);
        there.add(theirs + start(copy.their_stride), size);
        done += size;
    }
    const auto call = copy.access == Access::write ? process_vm_writev : process_vm_readv;
    return call(process, here.data(), here.count(), there.data(), there.count(), 0);
}

} // namespace

CrossMemory::CrossMemory(const Segments& segments, std::vector<Mate> mates, bool enabled)
    : segments_(segments), mates_(std::move(mates)), refused_(mates_.size()), enabled_(enabled) {}

// Under Yama this admits the user's other processes, which can open the heap anyway. A process has one such
// setting, and UCX and MPI rely on this value of it. Without Yama the call fails, harmlessly.
void CrossMemory::admit_mates() const {
    if (enabled_) {
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    }
}

bool CrossMemory::perform(const Copy& copy, int pe) {
    const auto mate = std::ranges::lower_bound(mates_, pe, {}, &Mate::pe);
    std::atomic<bool>& refused = refused_[static_cast<std::size_t>(mate - mates_.begin())];
    if (!enabled_ || copy.theirs.segment == Segment::device || refused.load(std::memory_order_relaxed)) {
        return false;
    }
    std::uintptr_t theirs = mate->statics + copy.theirs.offset;
    if (is_window(copy.theirs.segment)) {
        const Extent extent = extent_of(copy.blocks, copy.their_stride).value_or(Extent{0, SIZE_MAX});
        theirs =
            segments_.address_in_window(copy.theirs + (0 - extent.before), extent.size, pe) + extent.before;
    }
    for (std::size_t done = 0; done < copy.blocks.bytes();) {
        if (const ssize_t copied = copy_some(copy, mate->process, theirs, done); copied > 0) {
            done += static_cast<std::size_t>(copied);
        } else if (errno == EFAULT) {
            fail("cannot copy between {} and the memory of PE {}, since one of them is not mapped. Check the "
                 "count, and keep a window's memory until the window is destroyed.",
                 static_cast<const void*>(copy.ours), pe);
        } else if (errno == ESRCH) {
            fail("cannot reach the memory of PE {}, which has probably ended. Look for its error.", pe);
        } else {
            refused.store(true, std::memory_order_relaxed);
            return false;
        }
    }
    return true;
}

bool CrossMemory::reaches(Location at, int pe) {
    std::byte byte{};
    return perform({Access::read, at, 1, &byte, 1, {1, 1}}, pe);
}

} // namespace isoshmem
