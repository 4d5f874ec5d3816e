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

    [[gnu::cold, gnu::noinline]] links(const team& members, const grid& routes, std::size_t lanes,
                                       std::size_t slot_size, std::initializer_list<std::uint64_t> arguments)
        : routes_(routes), width_(static_cast<std::size_t>(routes.neighbours())), slot_size_(slot_size),
          outlets_(lanes * width_), links_(lanes * width_), seen_(2 * count() + termination::signals),
          block_(members, {"shmem::aggregator", rings_at() + ring_bytes(), cache_line, arguments},
                 [&](std::byte* block) { std::memset(block, 0, rings_at()); }),
          signals_(block_.mine<std::uint64_t>()) {}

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
    void open(std::size_t link, std::size_t size) {
        std::list<buffer>& open = links_[link].open;
        const std::size_t capacity = std::max(slot_size_, header_size + size);
        if (capacity == slot_size_ && !spares_.empty()) {
            open.splice(open.end(), spares_, spares_.begin());
        } else {
            open.push_back({std::make_unique_for_overwrite<std::byte[]>(capacity), capacity});
            buffer_bytes_ += capacity;
        }
        std::byte* const bytes = open.front().bytes.get();
        outlets_[link] = {bytes + header_size, bytes + capacity};
    }

    /// Moves the open buffer to the backlog. False if there is none.
    bool close(std::size_t link) noexcept {
        state& own = links_[link];
        if (own.open.empty()) {
            return false;
        }
        buffer& full = own.open.front();
        full.size = static_cast<std::size_t>(outlets_[link].next - full.bytes.get()) - header_size;
        full.sent = 0;
        outlets_[link] = {};
        own.backlog.splice(own.backlog.end(), own.open);
        return true;
    }

    /// Sends as much of the backlog as there are slots for. False if that is nothing.
    bool send(std::size_t link) {
        state& own = links_[link];
        const std::uint64_t before = own.sent;
        while (!own.backlog.empty() && own.sent - observe(signals_[count() + link]) < slots) {
            if (buffer& first = own.backlog.front(); !send_piece(link, first)) {
                if (first.capacity == slot_size_ && spares_.size() < count()) {
                    spares_.splice(spares_.begin(), own.backlog, own.backlog.begin());
                } else {
                    buffer_bytes_ -= first.capacity;
                    own.backlog.pop_front();
                }
            }
        }
        return own.sent != before;
    }

    /// Notes the signals, so that await_change misses nothing that happens from now on.
    void refresh() noexcept {
        for (std::size_t i = 0; i < seen_.size(); ++i) {
            seen_[i] = observe(signals_[i]);
        }
    }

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
    bool set_all_aside() {
        refresh();
        bool found = false;
        for (std::size_t link = 0; link < count(); ++link) {
            for (; has_full_slot(link); found = true) {
                set_slot_aside(link);
            }
        }
        return found;
    }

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

    std::pair<header, const std::byte*> oldest_slot(std::size_t link) const noexcept {
        const std::byte* const slot = slot_of(block_.members().my_pe(), link, links_[link].received);
        header head;
        std::memcpy(&head, slot, header_size);
        return {head, slot + header_size};
    }

    void set_slot_aside(std::size_t link) {
        state& own = links_[link];
        const auto [head, piece] = oldest_slot(link);
        own.pieces.insert(own.pieces.end(), piece, piece + head.size);
        if (head.continues != 0) {
            ++traffic_.handled; // the last piece counts only when the buffer has been handled
        } else {
            own.set_aside.push_back(std::exchange(own.pieces, {}));
        }
        free_slot(link);
    }

    void free_slot(std::size_t link) {
        if (++links_[link].received % slots_per_credit == 0) {
            const int sender = member_at(link);
            shmem_fence(); // the slots have been read before the sender may fill them again
            shmem_signal_add(block_.at<std::uint64_t>(sender) + count() + link_at_peer(link),
                             slots_per_credit, block_.pe(sender));
        }
    }

    /// True if there is more of the buffer to send.
    bool send_piece(std::size_t link, buffer& from) {
        const std::size_t size = std::min(from.size - from.sent, slot_size_ - header_size);
        std::byte* const start = from.bytes.get() + from.sent; // a later header overwrites what has left
        from.sent += size;
        const header head{static_cast<std::uint32_t>(size), from.sent < from.size ? 1U : 0U};
        std::memcpy(start, &head, header_size);

        const int receiver = member_at(link);
        const std::size_t there = link_at_peer(link);
        shmem_fence(); // a count of n must stand for the first n slots
        shmem_putmem_signal(slot_of(receiver, there, links_[link].sent++), start, header_size + size,
                            block_.at<std::uint64_t>(receiver) + there, 1, SHMEM_SIGNAL_ADD,
                            block_.pe(receiver));
        ++traffic_.sent;
        return head.continues != 0;
    }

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
