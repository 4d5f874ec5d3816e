// The collectives that move data, with either buffer or both in the device heap.
#include "device/buffers.hpp"

using namespace isoshmem::test;

namespace {

constexpr std::size_t longest = 170'000; // more than a piece, and scattered by a broadcast
constexpr std::size_t slack = 16;

class Trials {
public:
    Trials(shmem_team_t team, const Buffer& dest, const Buffer& source, std::size_t size)
        : team_(team), me_(shmem_team_my_pe(team)), members_(shmem_team_n_pes(team)), dest_(dest),
          source_(source), size_(size) {}

    void broadcast(int root) {
        attempt("broadcast", size_, data_of(root, size_),
                [&] { shmem_broadcastmem(team_, dest_, source_, size_, root); });
    }

    /// Where shares differ, every third is empty.
    void collect(bool equal) {
        const auto share_of = [&](int member) {
            return equal ? size_ : size_ * std::size_t((member + 2) % 3) / 2;
        };
        Bytes all;
        for (int member = 0; member < members_; ++member) {
            std::ranges::copy(data_of(member, share_of(member)), std::back_inserter(all));
        }
        attempt("collect", share_of(me_), all, [&] {
            (equal ? shmem_fcollectmem : shmem_collectmem)(team_, dest_, source_, share_of(me_));
        });
    }

    void alltoall(std::size_t dest_stride, std::size_t source_stride) {
        const std::size_t count = std::size_t(members_) * size_;
        Bytes all(count * dest_stride);
        for (int member = 0; member < members_; ++member) {
            isoshmem::copy_blocks(
                &all[std::size_t(member) * size_ * dest_stride], std::ptrdiff_t(dest_stride),
                &data_of(member, count * source_stride)[std::size_t(me_) * size_ * source_stride],
                std::ptrdiff_t(source_stride), {1, size_});
        }
        attempt("alltoall", count * source_stride, all, [&] {
            shmem_alltoallsmem(team_, dest_, source_, std::ptrdiff_t(dest_stride),
                               std::ptrdiff_t(source_stride), size_);
        });
    }

private:
    Bytes data_of(int member, std::size_t size) const {
        return pattern(size, scramble(std::uint64_t(member), size_, round_));
    }

    // There is no barrier: a collective must not touch a member's buffers before it enters, or after it
    // leaves.
    void attempt(const char* name, std::size_t source_size, Bytes expected,
                 const std::function<void()>& collective) {
        expected.resize(expected.size() + slack);
        store(dest_, Bytes(expected.size()));
        store(source_, data_of(me_, source_size));
        collective();
        store(source_, Bytes(source_size));
        expect(load(dest_, expected.size()) == expected,
               fmt::format("a {} of {} bytes from {} to {} among {}", name, size_, source_.name(),
                           dest_.name(), members_));
        ++round_;
    }

    shmem_team_t team_;
    int me_;
    int members_;
    const Buffer& dest_;
    const Buffer& source_;
    std::size_t size_;
    std::uint64_t round_ = 0;
};

void try_all(shmem_team_t team, const Buffer& dest, const Buffer& source) {
    for (const std::size_t size : {std::size_t{6}, std::size_t{3000}, longest}) {
        Trials trials(team, dest, source, size);
        for (int root = 0; root < shmem_team_n_pes(team); root += 1 + root / 2) {
            trials.broadcast(root);
        }
        trials.collect(true);
        trials.collect(false);
        trials.alltoall(1, 1);
        if (size == 6) {
            trials.alltoall(3, 2);
        }
    }
}

} // namespace

SCENARIO(collectives) {
    const GpuJob job;
    const std::size_t capacity = std::size_t(shmem_n_pes()) * longest + slack;
    const Team backwards(last_pe(), -2, (shmem_n_pes() + 1) / 2);
    for (const auto& [to, from] :
         {std::pair{Memory::device_heap, Memory::device_heap}, std::pair{Memory::device_heap, Memory::heap},
          std::pair{Memory::heap, Memory::device_heap}}) {
        const Buffer dest(capacity, to);
        const Buffer source(capacity, from);
        try_all(SHMEM_TEAM_WORLD, dest, source);
        if (backwards.has_me()) {
            try_all(backwards, dest, source);
        }
    }

    static long sync[SHMEM_BCAST_SYNC_SIZE];
    const Buffer dest(64, Memory::device_heap);
    const Buffer source(64, Memory::device_heap);
    store(dest, Bytes(64));
    store(source, pattern(64, std::uint64_t(shmem_my_pe())));
    shmem_broadcast64(dest, source, 8, last_pe(), 0, 0, shmem_n_pes(), sync);
    expect(load(dest, 64) == (shmem_my_pe() == last_pe() ? Bytes(64) : pattern(64, std::uint64_t(last_pe()))),
           "an active set's broadcast leaves the root's dest alone");
    shmem_broadcastmem(SHMEM_TEAM_WORLD, source, source, 64, 0);
    expect(load(source, 64) == pattern(64, 0), "a broadcast works in place");
}

// Without IPC, a collective's pieces and the program's own requests share the mailboxes.
SCENARIO(requests) {
    const GpuJob job;
    constexpr std::size_t size = 6 * MiB;
    const Buffer dest(size, Memory::device_heap);
    const Buffer source(size, Memory::device_heap);
    const Symmetric<long> counter(1, Segment::window);
    store(source, pattern(size, 3));
    shmemx_req_h request = SHMEMX_REQ_INVALID;
    shmemx_broadcastmem_nb(SHMEM_TEAM_WORLD, dest, source, size, 0, &request);
    for (long round = 0; round < 300; ++round) {
        shmem_long_atomic_fetch_inc(counter, 0);
    }
    shmemx_req_wait(&request);
    expect(load(dest, size) == pattern(size, 3), "the broadcast has arrived");
    shmem_barrier_all();

    // A quiet may outlive its context, and that context's stream.
    const Bytes sent = pattern(size, 4);
    for (int round = 0; round < 2; ++round) {
        const Context ctx;
        shmem_ctx_putmem_nbi(ctx, dest, sent.data(), size, next_pe());
        expect(round != 0 || shmemx_ctx_quiet_nb(ctx, &request) == 0, "the quiet starts");
    }
    shmemx_req_wait(&request);
    shmem_barrier_all();
    expect(load(dest, size) == sent, "the put has arrived");
}
