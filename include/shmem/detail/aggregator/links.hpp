// Streams of buffers between neighbours, with flow control. Nothing here waits or knows about items.
#pragma once

#include "grid.hpp"
#include "termination.hpp"

#include <cstring>
#include <list>

namespace shmem::detail {

/// Each neighbour has a link in each lane, and each link a ring of slots in the receiver's memory. The sender
/// fills a private buffer, and puts it into the next slot with a signal that counts arrivals. The receiver
/// returns slots by adding to a count of credits. A buffer with no slot to go to joins the link's backlog.
/// A receiver that cannot handle an arrival in its slot sets it aside, in private memory.
class links {
public:
    /// The room that is left in a link's open buffer. Both are null if it has none.
    struct outlet {
        std::byte* next = nullptr;
        std::byte* end = nullptr;

        bool has_room(std::size_t size) const noexcept {
            return static_cast<std::size_t>(end - next) >= size;
        }
    };

    static constexpr std::uint64_t slots = 4;

    [[gnu::cold]] links(const team& members, const grid& routes, std::size_t lanes, std::size_t slot_size,
                        std::initializer_list<std::uint64_t> arguments);

    const team_block& block() const noexcept { return block_; }
    team_block& block() noexcept { return block_; }
    termination make_termination() const {
        return {block_, 2 * count() * sizeof(std::uint64_t), reports_at()};
    }

    /// Links are numbered by lane, and then by neighbour.
    std::size_t count() const noexcept { return links_.size(); }
    std::size_t width() const noexcept { return width_; }
    outlet* outlets() noexcept { return outlets_.data(); }
    int member_at(std::size_t link) const noexcept { return routes_.pe_of(static_cast<int>(link % width_)); }

    termination::counts traffic() const noexcept { return traffic_; }
    bool has_backlog(std::size_t link) const noexcept { return !links_[link].backlog.empty(); }
    std::size_t memory() const noexcept { return ring_bytes() + buffer_bytes_; }

    /// Gives a link that has no open buffer one with room for `size` bytes at least.
    void open(std::size_t link, std::size_t size);

    /// Moves the open buffer to the backlog. False if there is none.
    bool close(std::size_t link) noexcept;

    /// Sends as much of the backlog as there are slots for. False if that is nothing.
    bool send(std::size_t link);

    /// Notes the signals, so that await_change misses nothing that happens from now on.
    void refresh() noexcept;

    void await_change() {
        shmem_uint64_wait_until_any_vector(signals_, seen_.size(), nullptr, SHMEM_CMP_NE, seen_.data());
    }

    /// As of the last refresh.
    bool has_arrival(std::size_t link) const noexcept {
        return has_full_slot(link) || !links_[link].set_aside.empty();
    }

    /// Works on the link's oldest arrival. If that is a whole buffer, it calls `handle(first, end)`, which
    /// gives where it has stopped. The next call goes on from there.
    void receive(std::size_t link, const auto& handle) {
        state& own = links_[link];
        const auto is_used_up = [&](const std::byte* bytes, std::size_t size) {
            own.handled = static_cast<std::size_t>(handle(bytes + own.handled, bytes + size) - bytes);
            if (own.handled < size) {
                return false;
            }
            own.handled = 0;
            ++traffic_.handled;
            return true;
        };
        if (!own.set_aside.empty()) {
            if (is_used_up(own.set_aside.front().data(), own.set_aside.front().size())) {
                own.set_aside.pop_front();
            }
        } else if (const auto [head, piece] = oldest_slot(link); head.continues != 0 || !own.pieces.empty()) {
            set_slot_aside(link);
        } else if (is_used_up(piece, head.size)) {
            free_slot(link);
        }
    }

    /// Empties every slot, so that no sender waits for this PE. False if there was nothing in them.
    bool set_all_aside();

private:
    /// Starts a slot. A buffer is longer than a slot only if it holds one long item.
    struct header {
        std::uint32_t size;
        std::uint32_t continues;
    };

    struct buffer {
        std::unique_ptr<std::byte[]> bytes; // room for a header, then the items
        std::size_t capacity;
        std::size_t size = 0;
        std::size_t sent = 0;
    };

    struct state {
        std::list<buffer> open; // at most one; in a list, so that it moves without allocating
        std::list<buffer> backlog;
        std::uint64_t sent = 0;
        std::uint64_t received = 0;
        std::list<std::vector<std::byte>> set_aside; // whole buffers, which came before those in the slots
        std::vector<std::byte> pieces;               // the start of the buffer after them
        std::size_t handled = 0;                     // bytes of the oldest buffer
    };

    static constexpr std::size_t header_size = sizeof(header);
    static constexpr std::uint64_t slots_per_credit = slots / 2;

    // A block holds the arrivals of each link, their credits, termination's words, and the rings.
    std::size_t reports_at() const noexcept { return seen_.size() * sizeof(std::uint64_t); }
    std::size_t rings_at() const noexcept {
        return round_up(reports_at() + termination::children * sizeof(termination::counts), cache_line);
    }
    std::size_t ring_bytes() const noexcept { return count() * slots * slot_size_; }

    std::byte* slot_of(int member, std::size_t link, std::uint64_t number) const noexcept {
        return block_.at(member) + rings_at() + (link * slots + number % slots) * slot_size_;
    }

    std::size_t link_at_peer(std::size_t link) const noexcept {
        const std::size_t neighbour = link % width_;
        return link - neighbour + static_cast<std::size_t>(routes_.index_at(static_cast<int>(neighbour)));
    }

    bool has_full_slot(std::size_t link) const noexcept { return links_[link].received != seen_[link]; }

    std::pair<header, const std::byte*> oldest_slot(std::size_t link) const noexcept;

    void set_slot_aside(std::size_t link);

    void free_slot(std::size_t link);

    /// True if there is more of the buffer to send.
    bool send_piece(std::size_t link, buffer& from);

    grid routes_;
    std::size_t width_;
    std::size_t slot_size_;
    std::vector<outlet> outlets_;
    std::vector<state> links_;
    std::vector<std::uint64_t> seen_;
    std::list<buffer> spares_;
    std::size_t buffer_bytes_ = 0;
    termination::counts traffic_;
    team_block block_;
    std::uint64_t* signals_;
};

} // namespace shmem::detail
