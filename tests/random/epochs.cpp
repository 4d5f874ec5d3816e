// The epochs of a random program, and the collective steps between them.
#include "random/program.hpp"

#include <algorithm>
#include <string>

namespace isoshmem::test {

Program::Program(Word seed, Word* tally_of_all_threads)
    : tally_of_all_threads_(tally_of_all_threads), seed_(seed), random_(seed),
      model_(areas * pes_, Bytes(area_size)) {
    fill(noise_, seed);
}

void Program::run(bool allocates) {
    constexpr std::size_t epochs = 12;
    constexpr std::size_t steps_per_pe = 150;
    constexpr std::array<long, 3> options{0, SHMEM_CTX_PRIVATE, SHMEM_CTX_SERIALIZED};
    for (epoch_ = 0; epoch_ < epochs; ++epoch_) {
        const Context own(options.at(below(options.size())), everyone_);
        own_context_ = own;
        deal_lanes();
        for (std::size_t i = 0; i < steps_per_pe * pes_; ++i) {
            step(lanes_[below(lanes_.size())]);
        }
        hand_over();
        collective();
        collective();
        if (allocates) {
            allocation();
        }
    }
    blocks_.clear();
}

void Program::require(bool holds, const char* what) const {
    if (!holds) {
        fail(std::string(what) + " differs from the model, with seed " + std::to_string(seed_) +
             " in epoch " + std::to_string(epoch_));
    }
}

void Program::require_memory(const char* what) {
    for (std::size_t area = 0; area < areas; ++area) {
        require(std::memcmp(memory(area), modelled(me_, area), area_size) == 0, what);
    }
}

// A fence and a signal on each context are all that tells a PE that its memory is as the model says.
void Program::hand_over() {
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
    require(*locked_sum_ == expected_locked_sum_, "the sum made under the lock");
    require_memory("memory after puts and atomics");

    shmem_ctx_quiet(own_context_);
    shmem_quiet();
    for (const Reading& reading : readings_) {
        require(reading.actual == reading.expected, "a non-blocking get or atomic");
    }
    readings_.clear();
    shmem_team_sync(everyone_);
}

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
    const Team team(member(0), -static_cast<int>(stride), static_cast<int>(size), everyone_);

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
    shmem_team_sync(everyone_);
}

// Allocates a block or a window, has each PE fill its neighbour's, and frees an earlier one now and then.
void Program::allocation() {
    const std::size_t size = any_size(area_size);
    const Word key = random_();
    const Block& block = blocks_.emplace_back(size, below(3) == 0 ? Segment::window : Segment::heap, key);
    Bytes data(size);
    fill(data, key);
    shmem_putmem(block.memory.data(), data.data(), size, next_pe());
    shmem_barrier_all();
    for (const Block& kept : blocks_) {
        require(holds(kept.memory.bytes(), kept.key), "an allocated block");
    }
    if (below(2) == 0) {
        blocks_.erase(std::next(blocks_.begin(), static_cast<std::ptrdiff_t>(below(blocks_.size()))));
    }
}

} // namespace isoshmem::test
