#include "rma/staged.hpp"

#include <deque>

namespace isoshmem {
namespace {

using Packet = PacketPool::Packet;

// The same piece with its local end in a packet.
StridedTransfer through(Packet& packet, const StridedTransfer& piece, Completion& done) {
    const Strided<std::byte*> packed{packet.data(), static_cast<std::ptrdiff_t>(piece.blocks.size)};
    return {piece.pe, piece.remote, packed, piece.blocks, MemoryKind::host, &done};
}

// Keeps the network moving meanwhile.
void copy_by_gpu(Context& context, Strided<std::byte*> to, Strided<std::byte*> from, Blocks blocks) {
    device::Stream& stream = context.table().cuda.stream();
    stream.start(to.start, to.stride, from.start, from.stride, blocks);
    const device::Stream::Mark end(stream);
    context.await([&] { return end.is_reached(); });
}

// Only for a thread that holds no packet, or threads could wait for each other.
Packet& await_packet(Context& context) {
    PacketPool& packets = context.transport().gpu.packets();
    Packet* packet = nullptr;
    context.await([&] { return (packet = packets.borrow()) != nullptr; });
    return *packet;
}

void send_get(Sender& sender, const StridedTransfer& get) {
    get.blocks.count == 1 ? sender.get(get.contiguous()) : sender.get_strided(get);
}

/// The pieces of a get that are on their way. They are few, so that the target has a pinned packet for each.
class GetPipeline {
public:
    GetPipeline(Context& context, Sender& sender) : context_(context), sender_(sender) {}

    void start(const StridedTransfer& piece) {
        if (under_way_.size() == PinnedPackets::pipeline_depth) {
            finish_oldest();
        }
        Packet* const packet = is_on_device(piece.memory) ? &take_packet() : nullptr;
        Piece& started = under_way_.emplace_back(piece, packet);
        started.get.done = &started.arrived;
        send_get(sender_, packet != nullptr ? through(*packet, piece, started.arrived) : started.get);
    }

    void finish() {
        while (!under_way_.empty()) {
            finish_oldest();
        }
    }

private:
    struct Piece {
        Piece(const StridedTransfer& wanted, Packet* buffer) : get(wanted), packet(buffer) {}

        StridedTransfer get;
        Packet* packet; ///< null if the local end is host memory
        Completion arrived;
    };

    Packet& take_packet() {
        for (; !under_way_.empty(); finish_oldest()) {
            if (Packet* const packet = context_.transport().gpu.packets().borrow()) {
                return *packet;
            }
        }
        return await_packet(context_);
    }

    void finish_oldest() {
        auto& [get, packet, arrived] = under_way_.front();
        context_.await(arrived);
        if (packet != nullptr) {
            copy_by_gpu(context_, get.local, through(*packet, get, arrived).local, get.blocks);
            context_.transport().gpu.packets().give_back(*packet);
        }
        under_way_.pop_front();
    }

    Context& context_;
    Sender& sender_;
    std::deque<Piece> under_way_;
};

} // namespace

// While the GPU fills one packet, the route empties those before it.
void StagedSender::put_strided(const StridedTransfer& put) {
    GpuAccess& gpu = context_.transport().gpu;
    std::size_t left = put.blocks.bytes();
    const auto send = [&](const StridedTransfer& piece) {
        Transfer contiguous = piece.contiguous();
        contiguous.more_follows = (left -= piece.blocks.bytes()) != 0;
        piece.blocks.count == 1 ? inner_.put(contiguous) : inner_.put_strided(piece);
    };
    put.for_each_piece(gpu.piece_size(), [&](const StridedTransfer& piece) {
        if (!is_on_device(put.memory)) {
            return send(piece);
        }
        Packet& packet = await_packet(context_);
        const StridedTransfer staged = through(packet, piece, packet.leaving);
        copy_by_gpu(context_, staged.local, piece.local, piece.blocks);
        send(staged);
        gpu.packets().give_back(packet);
    });
}

void StagedSender::get_strided(const StridedTransfer& get) {
    const std::size_t piece_size = context_.transport().gpu.piece_size();
    if (!is_on_device(get.memory) && get.blocks.size <= piece_size) {
        return send_get(inner_, get);
    }
    GetPipeline pipeline(context_, inner_);
    get.for_each_piece(piece_size, [&](const StridedTransfer& piece) { pipeline.start(piece); });
    pipeline.finish();
}

} // namespace isoshmem
