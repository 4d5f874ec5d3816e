// A random program for one thread of each PE, and the sequential model that it is compared with.
//
// Every PE draws the same program and keeps a model of all PEs' memory, but issues only its own steps. The
// program is a series of epochs. In each, every piece of symmetric memory is a lane that belongs to one PE,
// so PEs do not race. Within a lane, steps overlap freely, with the weakest call between them that the
// specification says is enough. An epoch ends with collectives over whatever the memory then holds.
//
// Each thread has its own memory, team, lock and second context. All threads share the default context.
#pragma once

#include "harness/pe.hpp"

#include <cstring>
#include <deque>
#include <list>
#include <random>

namespace isoshmem::test {

using Word = std::uint64_t;

class Program {
public:
    /// Collective, as is destruction. Racing atomics also add to `tally_of_all_threads`.
    Program(Word seed, Word* tally_of_all_threads);

    /// Allocation is collective on the world, so only one thread of a PE `allocates`.
    void run(bool allocates);

    /// What the racing atomics of all PEs have added on this one.
    Word expected_tally() const { return expected_tally_; }

private:
    using Bytes = std::vector<std::byte>;

    static constexpr std::size_t area_size = 3 * MiB;
    static constexpr std::size_t areas = segments.size();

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

    struct Block {
        Block(std::size_t size, Segment segment, Word contents) : memory(size, segment), key(contents) {}

        Symmetric<std::byte> memory;
        Word key;
    };

    template <class T>
    static T load(const std::byte* at) {
        T value;
        std::memcpy(&value, at, sizeof value);
        return value;
    }

    template <class T>
    static void store(std::byte* at, T value) {
        std::memcpy(at, &value, sizeof value);
    }

    // std::uniform_int_distribution differs between libraries, and a seed should mean the same everywhere.
    std::size_t below(std::size_t bound) { return random_() % bound; }
    int any_pe() { return static_cast<int>(below(pes_)); }
    std::size_t any_size(std::size_t limit);
    std::size_t any_offset(const Lane& lane, std::size_t size, std::size_t alignment);

    std::byte* memory(std::size_t area) const {
        return std::array{&heap_, &statics_, &window_}.at(area)->data();
    }
    std::byte* modelled(int pe, std::size_t area) {
        return model_[areas * static_cast<std::size_t>(pe) + area].data();
    }
    shmem_ctx_t handle(std::size_t context) const { return context == 0 ? SHMEM_CTX_DEFAULT : own_context_; }

    // In steps.cpp.
    void deal_lanes();
    void step(Lane& lane);
    void order(Lane& lane, Pending access);
    void fence(Lane& lane, std::size_t context);
    void quiet(Lane& lane, std::size_t context);
    std::byte* expect_reading(const std::byte* expected, std::size_t size);
    void put(Lane& lane, std::size_t context);
    void get(Lane& lane, std::size_t context);
    void strided(Lane& lane, std::size_t context);
    template <class T>
    void atomic(Lane& lane, std::size_t context);
    void tally(const Lane& lane, std::size_t context);
    void add_under_lock(const Lane& lane);

    // In epochs.cpp.
    void require(bool holds, const char* what) const;
    void require_memory(const char* what);
    void hand_over();
    void collective();
    void allocation();

    const int me_ = shmem_my_pe();
    const std::size_t pes_ = static_cast<std::size_t>(shmem_n_pes());
    const Symmetric<std::byte> heap_{area_size, Segment::heap};
    const Symmetric<std::byte> statics_{area_size, Segment::statics};
    const Symmetric<std::byte> window_{area_size, Segment::window};
    const Symmetric<Word> signal_;
    const Symmetric<Word> tally_;
    const Symmetric<Word> locked_sum_;
    const Symmetric<long> lock_;
    const Team everyone_{0, 1, shmem_n_pes()};
    Word* tally_of_all_threads_;
    shmem_ctx_t own_context_ = SHMEM_CTX_INVALID; ///< A new one in each epoch.

    Word seed_;
    std::mt19937_64 random_;
    std::size_t epoch_ = 0;
    std::vector<Bytes> model_;
    Word expected_signals_ = 0;
    Word expected_tally_ = 0;
    Word expected_locked_sum_ = 0;
    std::list<Block> blocks_;
    std::vector<Lane> lanes_;
    std::deque<Reading> readings_;
    Bytes noise_ = Bytes(area_size);  ///< The source of all puts.
    Bytes reused_ = Bytes(area_size); ///< A source that is spoiled as soon as a blocking put returns.
};

} // namespace isoshmem::test
