// Teams, buffers and data for the tests of collectives.
#pragma once

#include "harness/catch.hpp"
#include "harness/pe.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace isoshmem::test {

using Word = std::uint64_t;

// Either side of where an algorithm for short data is likely to give way to one for long data.
inline constexpr std::array<std::size_t, 8> counts{0, 1, 7, 127, 129, 1025, 4099, 33'001};

// What a PE contributes. It is linear in the index, so that a sum over PEs is cheap to predict.
inline Word word(int pe, std::size_t index) {
    return (static_cast<Word>(pe) + 1) * 0x1'0000'0001 + index;
}

struct Group {
    shmem_team_t team;
    std::vector<int> members;
    std::size_t rank;
    Word* dest;
    Word* source;

    std::size_t size() const { return members.size(); }

    void prepare(std::size_t source_count, std::size_t dest_count) const {
        const int me = shmem_my_pe();
        for (std::size_t i = 0; i < source_count; ++i) {
            source[i] = word(me, i);
        }
        std::memset(dest, 0xff, (dest_count + 1) * sizeof(Word));
        shmem_team_sync(team);
    }

    // A source may be overwritten as soon as the call returns, which exposes a peer that still reads it.
    void finish(int status, std::size_t source_count) const {
        std::memset(source, 0, source_count * sizeof(Word));
        REQUIRE(status == 0);
    }

    // Requires `count` words of dest, from `offset` on, to be first, first + step and so on.
    void require_run(std::size_t offset, std::size_t count, Word first, Word step = 1) const {
        std::size_t right = 0;
        while (right < count && dest[offset + right] == first + right * step) {
            ++right;
        }
        CAPTURE(offset);
        REQUIRE(right == count);
    }

    void require_untouched(std::size_t index) const { REQUIRE(dest[index] == ~Word{0}); }
};

// Calls check(group, count) on the world, on a reversed team with gaps, and on each node. dest and source
// take turns among the kinds of segment, and memory that is private on some PEs and symmetric on others.
void for_each_group_and_count(auto check) {
    const std::size_t capacity = counts.back() * static_cast<std::size_t>(shmem_n_pes()) + 1;
    const Symmetric<Word> on_heap(2 * capacity, Segment::heap);
    const Symmetric<Word> in_statics(capacity, Segment::statics);
    const Symmetric<Word> in_window(capacity, Segment::window);
    std::vector<Word> in_private(capacity);
    // The checker reports private memory as not portable.
    const bool may_be_private = std::getenv("SHMEM_CHECK") == nullptr && shmem_my_pe() % 3 != 1;
    const Team alternate(last_pe(), -2, (shmem_n_pes() + 1) / 2);
    for (shmem_team_t team : std::array<shmem_team_t, 3>{SHMEM_TEAM_WORLD, alternate, SHMEM_TEAM_SHARED}) {
        if (team == SHMEM_TEAM_INVALID) {
            continue;
        }
        Group group{team, members_of(team), static_cast<std::size_t>(shmem_team_my_pe(team)), on_heap,
                    in_statics};
        std::array<Word*, 4> buffers{on_heap, in_statics, in_window,
                                     may_be_private ? in_private.data() : on_heap + capacity};
        std::ranges::rotate(buffers, buffers.begin() + (team == SHMEM_TEAM_WORLD ? 0 : 1));
        for (const std::size_t count : counts) {
            CAPTURE(group.members, group.rank, count);
            group.dest = buffers[0];
            group.source = buffers[1];
            check(group, count);
            std::ranges::rotate(buffers, buffers.begin() + 1);
        }
    }
}

} // namespace isoshmem::test
