#include "collectives/leaders.hpp"

#include "collectives/transfers.hpp"
#include "transport/network/tagged_message.hpp"

namespace isoshmem {
namespace {

struct Piece {
    std::size_t offset;
    std::size_t size;
};

// A range that wraps around is two pieces, and travels as two messages.
struct Pieces {
    std::array<Piece, 2> pieces{};
    std::size_t count = 0;

    Pieces(int partner, BlockRange range, int n_blocks, const BlockOffsets& offsets) {
        const auto add = [&](int begin, int end) {
            pieces.at(count++) = {offsets(begin), offsets(end) - offsets(begin)};
        };
        const int end = range.first + range.count;
        if (partner != nobody) {
            add(range.first, std::min(end, n_blocks));
            if (end > n_blocks) {
                add(0, end - n_blocks);
            }
        }
    }

    const Piece* begin() const { return pieces.data(); }
    const Piece* end() const { return pieces.data() + count; }
    std::size_t bytes() const { return pieces[0].size + pieces[1].size; }
};

class Messages {
public:
    explicit Messages(Group& group) : group_(group), channel_(*group.context().channel()) {}

    void send(int node_group, std::span<const std::byte> data) {
        messages_.at(count_++).send(channel_, group_.key(), group_.local_pe(0), leader_of(node_group), data);
    }

    void receive(int node_group, std::span<std::byte> buffer) {
        messages_.at(count_++).receive(channel_, group_.key(), leader_of(node_group), buffer);
    }

    void await() {
        for (const TaggedMessage& message : std::span(messages_).first(count_)) {
            group_.wait_until([&] { return message.done(); });
            if (const std::optional<int> pe = message.wrong_size_from()) {
                // UCX may still hold the other messages, so the stack must not unwind.
                abort_job(group_.disagreement(*pe, std::nullopt));
            }
        }
    }

private:
    int leader_of(int node_group) const { return group_.members().pe(group_.first_rank_of(node_group)); }

    Group& group_;
    Channel& channel_;
    std::array<TaggedMessage, 4> messages_;
    std::size_t count_ = 0;
};

void merge(Merge how, std::byte* result, const std::byte* ours, const std::byte* theirs, std::size_t size,
           const Reduction* reduction) {
    if (how == Merge::replace) {
        std::copy_n(theirs, size, result);
    } else if (how != Merge::fill && reduction != nullptr) {
        const bool before = how == Merge::combine_before;
        reduction->combine(result, before ? theirs : ours, before ? ours : theirs,
                           size / reduction->element_size);
    }
}

void copy_untouched_blocks(const Step& step, int n_blocks, std::byte* data, const std::byte* origin,
                           const BlockOffsets& offsets) {
    for (int block = 0; block < n_blocks; ++block) {
        if (!step.sent.covers(block, n_blocks) && !step.received.covers(block, n_blocks)) {
            std::copy(origin + offsets(block), origin + offsets(block + 1), data + offsets(block));
        }
    }
}

} // namespace

BlockOffsets even_blocks(const Group& group, std::size_t count, std::size_t element_size) {
    // Small enough for std::function to hold without allocating.
    return [count, parts = group.n_node_groups(), size = static_cast<std::uint32_t>(element_size)](
               int block) { return part_start(count, parts, block) * size; };
}

void run_schedule(Group& group, const Schedule& schedule, std::byte* data, const BlockOffsets& offsets,
                  const Reduction* reduction, const std::byte* origin) {
    Scratch scratch;
    const std::byte* ours = origin != nullptr ? origin : data;
    for (const Step& step : schedule) {
        const Pieces received(step.from, step.received, group.n_node_groups(), offsets);
        const bool in_place = step.merge == Merge::fill || ours != data;
        std::byte* const spare = scratch.at_least(in_place ? 0 : received.bytes());
        const auto arrival_of = [&](const Piece& piece) {
            return in_place ? data + piece.offset
                            : spare + (&piece == received.begin() ? 0 : received.begin()->size);
        };

        Messages messages(group);
        for (const Piece& piece : received) {
            messages.receive(step.from, {arrival_of(piece), piece.size});
        }
        for (const Piece& piece : Pieces(step.to, step.sent, group.n_node_groups(), offsets)) {
            messages.send(step.to, {ours + piece.offset, piece.size});
        }
        if (ours != data) {
            copy_untouched_blocks(step, group.n_node_groups(), data, ours, offsets);
        }
        messages.await();

        for (const Piece& piece : received) {
            merge(step.merge, data + piece.offset, ours + piece.offset, arrival_of(piece), piece.size,
                  reduction);
        }
        ours = data;
    }
}

void run_schedule_by_gets(Group& group, const Schedule& schedule,
                          const std::function<Location(int node_group)>& place_on,
                          const BlockOffsets& offsets) {
    Transfers transfers(group);
    for (const Step& step : schedule) {
        Messages ready(group);
        if (step.from != nobody) {
            ready.receive(step.from, {});
        }
        if (step.to != nobody) {
            ready.send(step.to, {});
        }
        ready.await();
        for (const Piece& piece : Pieces(step.from, step.received, group.n_node_groups(), offsets)) {
            if (piece.size != 0) {
                transfers.get(transfers.local(place_on(group.my_node_group()) + piece.offset),
                              place_on(step.from) + piece.offset, piece.size, group.first_rank_of(step.from));
            }
        }
        transfers.finish();
    }
    leaders_barrier(group);
}

void swap_with_leaders(Group& group, int to, std::span<const std::byte> sent, int from,
                       std::span<std::byte> received) {
    Messages messages(group);
    messages.receive(from, received);
    messages.send(to, sent);
    messages.await();
}

// The schedule of a short reduction, so that a barrier that meets one is told apart by the size of its
// messages.
void leaders_barrier(Group& group) {
    run_schedule(group, short_reduce_schedule(group.my_node_group(), group.n_node_groups()), nullptr,
                 even_blocks(group, 0, 1));
}

void limit_lead(Group& group) {
    if (group.has_run_far_ahead()) {
        leaders_barrier(group);
    }
}

} // namespace isoshmem
