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

    /// The window address of offset 0.
    void* address_of(Handle handle) { return window_address::of({window_of(handle).segment, 0}); }

    /// From now on this PE serves its mailbox. A window starts that by itself.
    void serve_mailbox();

private:
    struct OpenWindow {
        std::unique_ptr<Team> team; ///< its own, which outlives the program's and shares no order with it
        Segment segment{};
        Registry::Registration registration;
    };

    struct Proposal;

    OpenWindow& window_of(Handle handle);
    Proposal propose(OpenWindow& window, std::span<std::byte> bytes);
    bool admit_reach(std::span<std::byte> reach) const;
    int open(OpenWindow& window, std::span<std::byte> bytes);
    std::optional<int> try_slot(OpenWindow& window, std::span<std::byte> bytes, const Proposal& agreed,
                                std::size_t slot);

    Job& job_;
    const Buffers& buffers_;
    std::once_flag admitted_;
    HandleTable<OpenWindow, WindowTable::capacity + 1> open_;
};

} // namespace isoshmem
