#include "rma/on_device.hpp"

#include "context/gpu_access.hpp"
#include "rma/pieces.hpp"

#include <deque>

namespace isoshmem {
namespace {

using Packet = PacketPool::Packet;

DeviceTransfer joined(DeviceTransfer transfer) {
    if (is_dense(transfer.remote.stride, transfer.local.stride, transfer.blocks)) {
        transfer.blocks = {transfer.blocks.bytes(), 1};
    }
    return transfer;
}

/// Calls `visit` with transfers that make up the whole, and whether more follow.
void for_each_part(const DeviceTransfer& whole, std::size_t most_bytes, const auto& visit) {
    std::size_t left = whole.blocks.bytes();
    for_each_piece(whole.blocks, most_bytes, [&](Blocks piece, std::size_t first, std::size_t offset) {
        DeviceTransfer part = whole;
        part.remote.start = whole.remote.skip(first).start + offset;
        part.local.start = whole.local.skip(first).start + offset;
        part.blocks = piece;
        left -= piece.bytes();
        visit(part, left != 0);
    });
}

Strided<std::byte*> packed_in(const Packet& packet, Blocks blocks) {
    return {packet.data(), static_cast<std::ptrdiff_t>(blocks.size)};
}

void copy_by_gpu(Context& context, Strided<std::byte*> to, Strided<std::byte*> from,
                 const DeviceTransfer& transfer) {
    // CUDA does not allow a copy onto itself.
    if (to.start != from.start || to.stride != from.stride) {
        context.device_copies().start(to.start, to.stride, from.start, from.stride, transfer.blocks);
    }
    if (transfer.mode == Mode::blocking) {
        context.device_copies().complete();
    }
}

void copy_through_packet(Context& context, Strided<std::byte*> to, Strided<std::byte*> from, Blocks blocks) {
    context.device_copies().perform(to.start, to.stride, from.start, from.stride, blocks, context.channel());
}

// Only for a thread that holds no packet, or threads could wait for each other.
Packet& await_packet(Context& context) {
    PacketPool& packets = context.terms().gpu.packets();
    Packet* packet = nullptr;
    context.terms().waiting.until([&] { return (packet = packets.borrow()) != nullptr; }, Awaited::transfer,
                                  context.channel());
    return *packet;
}

// UCX may take a private buffer for host memory, and moves short data itself, on threads that have no
// context.
bool nic_takes_local_end(const Segments& segments, const DeviceTransfer& transfer) {
    constexpr std::size_t longest_short_piece = 256;
    return !transfer.local_on_device ||
           (covers(segments.device_heap(), transfer.local.start) &&
            (transfer.blocks.size - 1) % longest_network_piece >= longest_short_piece);
}

bool goes_by_nic(const Context& context, const DeviceTransfer& transfer) {
    const Segments& segments = context.segments();
    return !context.is_mate(transfer.pe) && segments.device() != nullptr &&
           segments.has_keys(Segment::device) && nic_takes_local_end(segments, transfer) &&
           context.route(transfer.remote.start, transfer.pe,
                         traffic_of(transfer.remote.stride, transfer.local.stride, transfer.blocks)) ==
               Route::rma;
}

/// Calls `operation(sender, part, waiter)` for each block, as it is: the CPU must not copy it to a packet.
void issue_to_nic(Context& context, const DeviceTransfer& whole, const auto& operation) {
    const device::Gpu::Scope scope(context.terms().gpu.gpu()); // for what UCX asks of the driver
    Completion done;
    for_each_part(whole, std::min(whole.blocks.size, longest_network_piece),
                  [&](const DeviceTransfer& part, bool) {
                      context.issue(whole.pe, Traffic::data, Urgency::batched, [&](auto& sender) {
                          operation(sender, part, whole.mode == Mode::blocking ? &done : nullptr);
                      });
                  });
    context.await(done);
}

// From host memory. What is not long and in one block is copied or complete on return, and needs no
// `reusable`.
void put_part(Context& context, const DeviceTransfer& part, Completion* reusable, bool more_follows) {
    if (!context.is_mate(part.pe) && part.blocks.count == 1) {
        return start_piece(context, part.remote.start,
                           {.data = part.local.start,
                            .size = part.blocks.size,
                            .reusable = reusable,
                            .more_follows = more_follows},
                           part.pe);
    }
    put_blocks(context, part.remote, {part.local.start, part.local.stride}, part.blocks, part.pe);
}

// While the GPU fills one packet, the network empties those before it.
void put_in_pieces(Context& context, const DeviceTransfer& whole) {
    GpuAccess& access = context.terms().gpu;
    Completion reusable;
    for_each_part(whole, access.piece_size(), [&](DeviceTransfer part, bool more_follows) {
        if (!whole.local_on_device) {
            return put_part(context, part, whole.mode == Mode::blocking ? &reusable : nullptr, more_follows);
        }
        Packet& packet = await_packet(context);
        const Strided<std::byte*> source = std::exchange(part.local, packed_in(packet, part.blocks));
        copy_through_packet(context, part.local, source, part.blocks);
        put_part(context, part, &packet.leaving, more_follows);
        access.packets().give_back(packet);
    });
    context.await(reusable);
}

/// The pieces of a get that are on their way. They are few, so that the target has a pinned packet for each.
class Fetches {
public:
    explicit Fetches(Context& context) : context_(context) {}

    void start(const DeviceTransfer& part) {
        if (under_way_.size() == PinnedPackets::pipeline_depth) {
            finish_oldest();
        }
        Packet* const packet = part.local_on_device ? &take_packet() : nullptr;
        Fetch& fetch = under_way_.emplace_back(part, packet);
        const Strided<std::byte*> dest = packet != nullptr ? packed_in(*packet, part.blocks) : part.local;
        if (!context_.is_mate(part.pe) && part.blocks.count == 1) {
            start_get(context_, dest.start, part.remote.start, part.blocks.size, part.pe, &fetch.arrived);
        } else {
            get_blocks(context_, dest, part.remote, part.blocks, part.pe, Mode::blocking);
        }
    }

    void finish() {
        while (!under_way_.empty()) {
            finish_oldest();
        }
    }

private:
    struct Fetch {
        Fetch(const DeviceTransfer& wanted, Packet* through) : part(wanted), packet(through) {}

        DeviceTransfer part;
        Packet* packet; ///< null if the local end is host memory
        Completion arrived;
    };

    Packet& take_packet() {
        for (; !under_way_.empty(); finish_oldest()) {
            if (Packet* const packet = context_.terms().gpu.packets().borrow()) {
                return *packet;
            }
        }
        return await_packet(context_);
    }

    void finish_oldest() {
        const Fetch& fetch = under_way_.front();
        context_.await(fetch.arrived);
        if (fetch.packet != nullptr) {
            copy_through_packet(context_, fetch.part.local, packed_in(*fetch.packet, fetch.part.blocks),
                                fetch.part.blocks);
            context_.terms().gpu.packets().give_back(*fetch.packet);
        }
        under_way_.pop_front();
    }

    Context& context_;
    std::deque<Fetch> under_way_;
};

} // namespace

void device_put(Context& context, const DeviceTransfer& transfer) {
    const DeviceTransfer whole = joined(transfer);
    if (std::byte* const mapped = context.segments().mapped_for_gpu(whole.remote.start, whole.pe)) {
        copy_by_gpu(context, {mapped, whole.remote.stride}, whole.local, whole);
    } else if (goes_by_nic(context, whole)) {
        issue_to_nic(context, whole, [](auto& sender, const DeviceTransfer& part, Completion* reusable) {
            sender.put(part.remote.start, {part.local.start, part.blocks.size, reusable});
        });
    } else {
        put_in_pieces(context, whole);
    }
}

void device_get(Context& context, const DeviceTransfer& transfer) {
    const DeviceTransfer whole = joined(transfer);
    const std::size_t piece_size = context.terms().gpu.piece_size();
    if (std::byte* const mapped = context.segments().mapped_for_gpu(whole.remote.start, whole.pe)) {
        copy_by_gpu(context, whole.local, {mapped, whole.remote.stride}, whole);
    } else if (goes_by_nic(context, whole)) {
        issue_to_nic(context, whole, [](auto& sender, const DeviceTransfer& part, Completion* arrived) {
            sender.get(part.local.start, part.remote.start, part.blocks.size, arrived);
        });
    } else if (!whole.local_on_device && whole.blocks.size <= piece_size) {
        get_blocks(context, whole.local, whole.remote, whole.blocks, whole.pe, whole.mode);
    } else {
        Fetches fetches(context);
        for_each_part(whole, piece_size, [&](const DeviceTransfer& part, bool) { fetches.start(part); });
        fetches.finish();
    }
}

} // namespace isoshmem
