#include <shmem/detail/aggregator/links.hpp>

namespace shmem::detail {

links::links(const team& members, const grid& routes, std::size_t lanes, std::size_t slot_size,
             std::initializer_list<std::uint64_t> arguments)
    : routes_(routes), width_(static_cast<std::size_t>(routes.neighbours())), slot_size_(slot_size),
      outlets_(lanes * width_), links_(lanes * width_), seen_(2 * count() + termination::signals),
      block_(members, {"shmem::aggregator", rings_at() + ring_bytes(), cache_line, arguments},
             [&](std::byte* block) { std::memset(block, 0, rings_at()); }),
      signals_(block_.mine<std::uint64_t>()) {}

void links::open(std::size_t link, std::size_t size) {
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

bool links::close(std::size_t link) noexcept {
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

bool links::send(std::size_t link) {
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

void links::refresh() noexcept {
    for (std::size_t i = 0; i < seen_.size(); ++i) {
        seen_[i] = observe(signals_[i]);
    }
}

bool links::set_all_aside() {
    refresh();
    bool found = false;
    for (std::size_t link = 0; link < count(); ++link) {
        for (; has_full_slot(link); found = true) {
            set_slot_aside(link);
        }
    }
    return found;
}

auto links::oldest_slot(std::size_t link) const noexcept -> std::pair<header, const std::byte*> {
    const std::byte* const slot = slot_of(block_.members().my_pe(), link, links_[link].received);
    header head;
    std::memcpy(&head, slot, header_size);
    return {head, slot + header_size};
}

void links::set_slot_aside(std::size_t link) {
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

void links::free_slot(std::size_t link) {
    if (++links_[link].received % slots_per_credit == 0) {
        const int sender = member_at(link);
        shmem_fence(); // the slots have been read before the sender may fill them again
        shmem_signal_add(block_.at<std::uint64_t>(sender) + count() + link_at_peer(link), slots_per_credit,
                         block_.pe(sender));
    }
}

bool links::send_piece(std::size_t link, buffer& from) {
    const std::size_t size = std::min(from.size - from.sent, slot_size_ - header_size);
    std::byte* const start = from.bytes.get() + from.sent; // a later header overwrites what has left
    from.sent += size;
    const header head{static_cast<std::uint32_t>(size), from.sent < from.size ? 1U : 0U};
    std::memcpy(start, &head, header_size);

    const int receiver = member_at(link);
    const std::size_t there = link_at_peer(link);
    shmem_fence(); // a count of n must stand for the first n slots
    shmem_putmem_signal(slot_of(receiver, there, links_[link].sent++), start, header_size + size,
                        block_.at<std::uint64_t>(receiver) + there, 1, SHMEM_SIGNAL_ADD, block_.pe(receiver));
    ++traffic_.sent;
    return head.continues != 0;
}

} // namespace shmem::detail
