// Runs random programs and compares them with a sequential model. The arguments are the seeds.
//
// Every PE draws the same program and keeps a model of all PEs' memory, but issues only its own steps. The
// program is a series of epochs. In each, every piece of symmetric memory is a lane that belongs to one PE,
// so PEs do not race. Within a lane, steps overlap freely, with the weakest call between them that the
// specification says is enough. An epoch ends with collectives over whatever the memory then holds.
#include "harness/pe.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <random>
#include <string>

namespace isoshmem::test {
namespace {

using Word = std::uint64_t;
using Bytes = std::vector<std::byte>;

constexpr std::size_t area_size = 3 * MiB;
constexpr std::size_t areas = segments.size();
constexpr std::size_t epochs = 12;
constexpr std::size_t steps_per_pe = 150;

/// An access that may not have happened yet.
struct Pending {
    std::size_t begin;
    std::size_t end;
    std::size_t context;
    bool writes;
    bool fenced;
};

struct Lane {
    int owner;
    int target;
    std::size_t area;
    std::size_t begin;
    std::size_t size;
    std::vector<Pending> pending;
};

/// What a get or a fetching atomic produced, and what it should have.
struct Reading {
    Bytes actual;
    Bytes expected;
};

template <class T>
T load(const std::byte* at) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
}

template <class T>
void store(std::byte* at, T value) {
    std::memcpy(at, &value, sizeof value);
}

class Program {
public:
    explicit Program(Word seed) : seed_(seed), random_(seed), model_(areas * pes_, Bytes(area_size)) {
        fill(noise_, seed);
    }

    void run() {
        for (epoch_ = 0; epoch_ < epochs; ++epoch_) {
            deal_lanes();
            for (std::size_t i = 0; i < steps_per_pe * pes_; ++i) {
                step(lanes_[below(lanes_.size())]);
            }
            hand_over();
            collective();
            collective();
        }
    }

private:
    // std::uniform_int_distribution differs between libraries, and a seed should mean the same everywhere.
    std::size_t below(std::size_t bound) { return random_() % bound; }
    int any_pe() { return static_cast<int>(below(pes_)); }

    // Mostly small, otherwise near a size at which the library changes method.
    std::size_t any_size(std::size_t limit) {
        constexpr std::array edges{8UL, 64UL, KiB, 8 * KiB, 16 * KiB, 32 * KiB, 256 * KiB, MiB, 2 * MiB};
        const std::size_t edge = edges[below(below(6) == 0 ? edges.size() : 3)];
        return std::min(below(3) == 0 ? 1 + below(edge) : edge - 4 + below(9), limit);
    }

    // Half of all accesses crowd the start of the lane, so that many overlap.
    std::size_t any_offset(const Lane& lane, std::size_t size, std::size_t alignment) {
        const std::size_t room = lane.size - size;
        return lane.begin + below((below(2) == 0 ? std::min(room, 128UL) : room) + 1) / alignment * alignment;
    }

    std::byte* memory(std::size_t area) const {
        return std::array{&heap_, &statics_, &window_}.at(area)->data();
    }
    std::byte* modelled(int pe, std::size_t area) {
        return model_[areas * static_cast<std::size_t>(pe) + area].data();
    }
    shmem_ctx_t handle(std::size_t context) const {
        return context == 0 ? SHMEM_CTX_DEFAULT : second_context_;
    }

    void require(bool holds, const char* what) const {
        if (!holds) {
            fail(std::string(what) + " differs from the model, with seed " + std::to_string(seed_) +
                 " in epoch " + std::to_string(epoch_));
        }
    }

    void deal_lanes() {
        lanes_.clear();
        for (int target = 0; target < shmem_n_pes(); ++target) {
            for (std::size_t area = 0; area < areas; ++area) {
                const std::size_t cut = 64 * KiB + 8 * below(64 * KiB);
                lanes_.push_back({any_pe(), target, area, 0, cut, {}});
                lanes_.push_back({any_pe(), target, area, cut, area_size - cut, {}});
            }
        }
    }

    void step(Lane& lane) {
        const std::size_t context = below(4) == 0 ? 1 : 0;
        switch (below(8)) {
        case 0:
        case 1:
        case 2:
            return put(lane, context);
        case 3:
            return get(lane, context);
        case 4:
            return strided(lane, context);
        case 5:
            return atomic<std::uint32_t>(lane, context);
        case 6:
            return atomic<Word>(lane, context);
        default:
            return tally(lane, context);
        }
    }

    // Orders an access after those it conflicts with: by a fence if both write on one context, else by quiet.
    void order(Lane& lane, Pending access) {
        for (std::size_t context = 0; context < 2; ++context) {
            bool needs_fence = false;
            bool needs_quiet = false;
            for (const Pending& earlier : lane.pending) {
                if (earlier.context == context && earlier.begin < access.end && access.begin < earlier.end &&
                    (earlier.writes || access.writes)) {
                    const bool fence_will_do = earlier.writes && access.writes && context == access.context;
                    needs_fence = needs_fence || (fence_will_do && !earlier.fenced);
                    needs_quiet = needs_quiet || !fence_will_do;
                }
            }
            if (needs_quiet) {
                quiet(lane, context);
            } else if (needs_fence) {
                fence(lane, context);
            }
        }
        lane.pending.push_back(access);
    }

    void fence(Lane& lane, std::size_t context) {
        for (Pending& earlier : lane.pending) {
            earlier.fenced = earlier.fenced || earlier.context == context;
        }
        if (lane.owner == me_) {
            shmem_ctx_fence(handle(context));
        }
    }

    void quiet(Lane& lane, std::size_t context) {
        std::erase_if(lane.pending, [&](const Pending& earlier) { return earlier.context == context; });
        const bool one_pe = below(2) == 0;
        if (lane.owner == me_ && one_pe) {
            shmem_ctx_pe_quiet(handle(context), &lane.target, 1);
        } else if (lane.owner == me_) {
            shmem_ctx_quiet(handle(context));
        }
    }

    std::byte* expect_reading(const std::byte* expected, std::size_t size) {
        return readings_.emplace_back(Reading{Bytes(size), Bytes(expected, expected + size)}).actual.data();
    }

    void put(Lane& lane, std::size_t context) {
        const std::size_t size = any_size(lane.size);
        const std::size_t offset = any_offset(lane, size, 1);
        const std::byte* const data = noise_.data() + below(area_size - size + 1);
        const std::size_t form = below(4);
        order(lane, {offset, offset + size, context, true, false});
        std::memcpy(modelled(lane.target, lane.area) + offset, data, size);
        expected_signals_ += form >= 2 && lane.target == me_ ? 1 : 0;
        if (lane.owner != me_) {
            return;
        }
        std::byte* const dest = memory(lane.area) + offset;
        shmem_ctx_t ctx = handle(context);
        std::memcpy(reused_.data(), data, size);
        if (form == 0) {
            shmem_ctx_putmem(ctx, dest, reused_.data(), size, lane.target);
        } else if (form == 1) {
            shmem_ctx_putmem_nbi(ctx, dest, data, size, lane.target);
        } else if (form == 2) {
            shmem_ctx_putmem_signal(ctx, dest, reused_.data(), size, signal_, 1, SHMEM_SIGNAL_ADD,
                                    lane.target);
        } else {
            shmem_ctx_putmem_signal_nbi(ctx, dest, data, size, signal_, 1, SHMEM_SIGNAL_ADD, lane.target);
        }
        std::memset(reused_.data(), 0, size);
    }

    void get(Lane& lane, std::size_t context) {
        const std::size_t size = any_size(lane.size);
        const std::size_t offset = any_offset(lane, size, 1);
        const bool blocks = below(2) == 0;
        order(lane, {offset, offset + size, context, false, false});
        if (blocks) {
            lane.pending.pop_back();
        }
        if (lane.owner == me_) {
            std::byte* const dest = expect_reading(modelled(lane.target, lane.area) + offset, size);
            (blocks ? shmem_ctx_getmem : shmem_ctx_getmem_nbi)(handle(context), dest,
                                                               memory(lane.area) + offset, size, lane.target);
            require(!blocks || readings_.back().actual == readings_.back().expected, "a blocking get");
        }
    }

    void strided(Lane& lane, std::size_t context) {
        constexpr std::size_t width = sizeof(std::uint32_t);
        const std::size_t block = 1 + any_size(lane.size / 4) / width;
        const std::size_t far_stride = block + below(4);
        const std::size_t near_stride = block + below(4);
        // On the rma route each block is an operation of its own.
        const std::size_t most = layout().data_by_rma() ? 40 : 5000;
        const std::size_t blocks = 1 + below(std::min(most, lane.size / width / (block + 3)));
        const std::size_t extent = ((blocks - 1) * far_stride + block) * width;
        const std::size_t offset = any_offset(lane, extent, width);
        const bool writes = below(2) == 0;
        order(lane, {offset, offset + extent, context, writes, false});

        std::byte* const far = modelled(lane.target, lane.area) + offset;
        std::byte* const remote = memory(lane.area) + offset;
        const auto far_step = static_cast<std::ptrdiff_t>(far_stride);
        const auto near_step = static_cast<std::ptrdiff_t>(near_stride);
        if (writes) {
            for (std::size_t i = 0; i < blocks; ++i) {
                std::memcpy(far + i * far_stride * width, &noise_[i * near_stride * width], block * width);
            }
            if (lane.owner == me_) {
                shmem_ctx_ibput32(handle(context), remote, noise_.data(), far_step, near_step, block, blocks,
                                  lane.target);
            }
        } else if (lane.owner == me_) {
            Bytes expected(blocks * near_stride * width);
            for (std::size_t i = 0; i < blocks; ++i) {
                std::memcpy(&expected[i * near_stride * width], far + i * far_stride * width, block * width);
            }
            Bytes actual(expected.size());
            shmem_ctx_ibget32(handle(context), actual.data(), remote, near_step, far_step, block, blocks,
                              lane.target);
            require(actual == expected, "a strided get");
        }
    }

    template <class T>
    void atomic(Lane& lane, std::size_t context) {
        enum Kind { add, bit_xor, set, fetch_or, fetch_add_nbi, swap_nbi, compare_swap, kinds };
        const std::size_t offset = any_offset(lane, sizeof(T), sizeof(T));
        const auto kind = static_cast<Kind>(below(kinds));
        const auto value = static_cast<T>(random_());
        order(lane, {offset, offset + sizeof(T), context, true, false});

        std::byte* const far = modelled(lane.target, lane.area) + offset;
        const T old = load<T>(far);
        const T condition = old + static_cast<T>(below(2));
        if (lane.owner == me_) {
            T* const dest = reinterpret_cast<T*>(memory(lane.area) + offset);
            shmem_ctx_t ctx = handle(context);
            const auto reading = [&] { return reinterpret_cast<T*>(expect_reading(far, sizeof(T))); };
            if (kind == add) {
                shmem_atomic_add(ctx, dest, value, lane.target);
            } else if (kind == bit_xor) {
                shmem_atomic_xor(ctx, dest, value, lane.target);
            } else if (kind == set) {
                shmem_atomic_set(ctx, dest, value, lane.target);
            } else if (kind == fetch_or) {
                require(shmem_atomic_fetch_or(ctx, dest, value, lane.target) == old, "a fetch_or");
            } else if (kind == fetch_add_nbi) {
                shmem_atomic_fetch_add_nbi(ctx, reading(), dest, value, lane.target);
            } else if (kind == swap_nbi) {
                shmem_atomic_swap_nbi(ctx, reading(), dest, value, lane.target);
            } else {
                require(shmem_atomic_compare_swap(ctx, dest, condition, value, lane.target) == old,
                        "a compare_swap");
            }
        }
        const std::array<T, kinds> results{
            old + value, old ^ value, value, old | value, old + value, value, condition == old ? value : old};
        store(far, results[kind]);
    }

    // The one place where PEs do race: sums, whose order does not matter.
    void tally(const Lane& lane, std::size_t context) {
        const Word amount = random_();
        expected_tally_ += lane.target == me_ ? amount : 0;
        if (lane.owner == me_) {
            shmem_ctx_uint64_atomic_add(handle(context), tally_, amount, lane.target);
        }
    }

    // A fence and a signal on each context are all that tells a PE that its memory is as the model says.
    void hand_over() {
        for (std::size_t context = 0; context < 2; ++context) {
            shmem_ctx_fence(handle(context));
            for (int pe = 0; pe < shmem_n_pes(); ++pe) {
                shmem_ctx_signal_add(handle(context), signal_, 1, pe);
            }
        }
        expected_signals_ += 2 * pes_;
        require(shmem_signal_wait_until(signal_, SHMEM_CMP_GE, expected_signals_) == expected_signals_,
                "the signal");
        require(*tally_ == expected_tally_, "the sum of racing atomics");
        require_memory("memory after puts and atomics");

        shmem_ctx_quiet(second_context_);
        shmem_quiet();
        for (const Reading& reading : readings_) {
            require(reading.actual == reading.expected, "a non-blocking get or atomic");
        }
        readings_.clear();
        shmem_sync_all();
    }

    void require_memory(const char* what) {
        for (std::size_t area = 0; area < areas; ++area) {
            require(std::memcmp(memory(area), modelled(me_, area), area_size) == 0, what);
        }
    }

    void collective();

    const int me_ = shmem_my_pe();
    const std::size_t pes_ = static_cast<std::size_t>(shmem_n_pes());
    const Symmetric<std::byte> heap_{area_size, Segment::heap};
    const Symmetric<std::byte> statics_{area_size, Segment::statics};
    const Symmetric<std::byte> window_{area_size, Segment::window};
    const Symmetric<Word> signal_;
    const Symmetric<Word> tally_;
    const Context second_context_;

    Word seed_;
    std::mt19937_64 random_;
    std::size_t epoch_ = 0;
    std::vector<Bytes> model_;
    Word expected_signals_ = 0;
    Word expected_tally_ = 0;
    std::vector<Lane> lanes_;
    std::deque<Reading> readings_;
    Bytes noise_ = Bytes(area_size);  ///< The source of all puts.
    Bytes reused_ = Bytes(area_size); ///< A source that is spoiled as soon as a blocking put returns.
};

// One collective on a random team, from one area into another.
void Program::collective() {
    enum Kind { broadcast, fcollect, alltoall, reduce, scan, kinds };
    const auto kind = static_cast<Kind>(below(kinds));
    const std::size_t stride = below(3) == 0 ? 2 : 1;
    const std::size_t skipped = below(2) == 0 ? 0 : below(pes_);
    const std::size_t size = (pes_ - skipped + stride - 1) / stride;
    const auto member = [&](std::size_t rank) {
        return static_cast<int>(pes_ - 1 - skipped - rank * stride);
    };
    const Team team(member(0), -static_cast<int>(stride), static_cast<int>(size));

    const std::size_t from = below(areas);
    const std::size_t into = (from + 1 + below(areas - 1)) % areas;
    const std::size_t root = below(size);
    const std::size_t first_draw = any_size(area_size / size);
    const std::size_t length = std::max(first_draw, any_size(area_size / size));
    const std::size_t words = length / sizeof(Word);
    std::vector<Word> sums(words);
    for (std::size_t rank = 0; rank < size; ++rank) {
        const std::byte* const source = modelled(member(rank), from);
        for (std::size_t i = 0; i < words; ++i) {
            sums[i] += load<Word>(source + i * sizeof(Word));
        }
        for (std::size_t peer = 0; peer < size; ++peer) {
            std::byte* const dest = modelled(member(peer), into);
            if (kind == broadcast && rank == root) {
                std::copy_n(source, length, dest);
            } else if (kind == fcollect || kind == alltoall) {
                std::copy_n(source + (kind == alltoall ? peer * length : 0), length, dest + rank * length);
            } else if ((kind == reduce && rank == size - 1) || (kind == scan && rank == peer)) {
                std::ranges::copy(std::as_bytes(std::span(sums)), dest);
            }
        }
    }

    if (team.has_me()) {
        auto* const dest = reinterpret_cast<Word*>(memory(into));
        const auto* const source = reinterpret_cast<const Word*>(memory(from));
        shmem_team_sync(team);
        if (kind == broadcast) {
            shmem_broadcastmem(team, dest, source, length, static_cast<int>(root));
        } else if (kind == fcollect || kind == alltoall) {
            (kind == fcollect ? shmem_fcollectmem : shmem_alltoallmem)(team, dest, source, length);
        } else {
            (kind == reduce ? shmem_uint64_sum_reduce : shmem_uint64_sum_inscan)(team, dest, source, words);
        }
    }
    require_memory("memory after a collective");
    shmem_sync_all();
}

} // namespace
} // namespace isoshmem::test

int main(int argc, char** argv) {
    using namespace isoshmem::test;
    shmem_init();
    expect_layout();
    expect(argc > 1, "at least one seed is given");
    for (const char* const seed : std::span(argv + 1, argv + argc)) {
        Program(std::stoull(seed)).run();
    }
    shmem_finalize();
}
