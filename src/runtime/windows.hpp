// Creating and destroying windows. An int result is 0 or a SHMEMX_ERR_ code, the same on all members.
#pragma once

#include "base/handles.hpp"
#include "collectives/teams/team.hpp"
#include "runtime/buffers.hpp"

namespace isoshmem {

class Windows {
public:
    Windows(Job& job, const Buffers& buffers);

    // Both are collective.
    int create(Team& team, std::span<std::byte> bytes, Handle& handle);
    void destroy(Handle handle);

    /// From now on this PE serves its mailbox. A window starts that by itself.
    void serve_mailbox();

private:
    struct OpenWindow {
        std::unique_ptr<Team> team; ///< its own, which outlives the program's and shares no order with it
        Segment segment{};
        Registry::Registration registration;
    };

    struct Proposal;

    Proposal propose(OpenWindow& window, std::span<std::byte> bytes);
    int open(OpenWindow& window, std::span<std::byte> bytes);
    std::optional<int> try_slot(OpenWindow& window, std::span<std::byte> bytes, const Proposal& agreed,
                                std::size_t slot);

    Job& job_;
    const Buffers& buffers_;
    HandleTable<OpenWindow, WindowTable::capacity + 1> open_;
};

} // namespace isoshmem
