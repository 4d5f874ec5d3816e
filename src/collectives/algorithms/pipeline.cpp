#include "collectives/algorithms/pipeline.hpp"

namespace isoshmem {

Pipeline::Pipeline(Group& members, std::byte* dest, const std::byte* source, std::size_t size, Spread spread)
    : group(members), dest_(dest), source_(source), size_(size), piece_size_(members.shape().piece_of(size)),
      count_((size + piece_size_ - 1) / piece_size_), spread_(spread),
      staging_(members.resources().staging, piece_size_, std::min(count_, depth)),
      buffers_(2 * static_cast<std::size_t>(members.local_size()) * std::min(count_, depth)) {}

Task Pipeline::run() {
    for (std::size_t index = 0; index < count_; ++index) {
        show(index);
        co_await group.exchange();
        find_peers_buffers(piece(index));
        if (index >= 2) {
            spread(piece(index - 2));
        }
        within_node(piece(index));
        co_await network_;
        if (group.n_node_groups() > 1) {
            network_ = run_lanes(piece(index));
            network_.advance();
        }
    }
    co_await network_;
    co_await group.sync_local_peers();
    for (std::size_t index = std::max(count_, std::size_t{2}) - 2; index < count_; ++index) {
        spread(piece(index));
    }
    if (spread_ == Spread::from_lanes) {
        co_await group.sync_local_peers();
    }
}

// Writes into the next post where this PE has its part of the piece.
void Pipeline::show(std::size_t index) {
    Piece& next = piece(index);
    next.offset = index * piece_size_;
    next.size = std::min(piece_size_, size_ - next.offset);
    next.lanes = group.n_node_groups() == 1 ? group.local_size() : lanes_for(group, next.size);
    next.buffers_ = &buffers_[index % depth * 2 * static_cast<std::size_t>(group.local_size())];
    std::array<Location, 2> places{};
    for (std::size_t side = 0;
         const std::byte* const whole : {source_, static_cast<const std::byte*>(dest_)}) {
        auto* own = const_cast<std::byte*>(whole != nullptr ? whole + next.offset : nullptr);
        if (own != nullptr && group.local_size() > 1) {
            const std::optional<Location> in_place = group.resources().staging.shared_place(own, next.size);
            places[side] = in_place ? *in_place : staging_.place(index);
            if (!in_place && side == 0) {
                std::memcpy(staging_.data(index), own, next.size);
            }
            own = group.context().segments().local(places[side]);
        }
        next.buffers_[2 * static_cast<std::size_t>(group.local_rank()) + side++] = own;
    }
    std::memcpy(group.next_payload(), &places, sizeof places);
}

void Pipeline::find_peers_buffers(Piece& shown) {
    for (int peer = 0; peer < group.local_size(); ++peer) {
        if (peer != group.local_rank()) {
            std::array<Location, 2> places{};
            std::memcpy(&places, group.posted_by(peer), sizeof places);
            std::ranges::transform(
                places, shown.buffers_ + 2 * static_cast<std::size_t>(peer),
                [&](Location at) { return group.context().segments().mapped(at, group.local_pe(peer)); });
        }
    }
}

Task Pipeline::run_lanes(const Piece& ready) {
    for (int lane = group.local_rank(); lane < ready.lanes; lane += group.local_size()) {
        co_await between_nodes(ready, lane);
    }
}

void Pipeline::tend_network() {
    if (!network_.advance()) {
        group.context().table().channel->worker.poll();
    }
}

void Pipeline::spread(const Piece& finished) const {
    for (int step = 0; spread_ != Spread::nothing && step < finished.lanes; ++step) {
        // Each PE starts with another lane, so that they do not all read the same memory at once.
        const int lane = (group.local_rank() + step) % finished.lanes;
        const std::byte* const result =
            finished.dest_of(spread_ == Spread::from_lanes ? lane % group.local_size() : group.local_rank());
        if (const auto [offset, size] = finished.slice(lane); result != dest_ + finished.offset) {
            std::memcpy(dest_ + finished.offset + offset, result + offset, size);
        }
    }
}

} // namespace isoshmem
