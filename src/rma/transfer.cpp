#include "rma/transfer.hpp"

#include "rma/staging.hpp"
#include "rma/within_node.hpp"

namespace isoshmem {
namespace {

// From this size on, a NIC moves a block faster than two CPUs pack and unpack it.
constexpr std::size_t shortest_unpacked_block = 512;

Traffic traffic_of_scattered(Blocks blocks) {
    return blocks.size < shortest_unpacked_block ? Traffic::short_blocks : Traffic::data;
}

// How many blocks go into one operation of the am route, or 0 if each goes by itself.
std::size_t blocks_per_operation(Context& context, Location at, Blocks blocks, int pe) {
    if (context.route(at, pe, traffic_of_scattered(blocks)) != Route::am) {
        return 0;
    }
    return am::Sender::max_blocks_payload(context.terms().am_batch_size) / blocks.size;
}

void issue_packed(Context& context, Location at, int pe, const std::invocable<am::Sender&> auto& operation) {
    context.issue(pe, context.traffic_to(at, Traffic::short_blocks), Urgency::batched,
                  [&]<class Sender>(Sender& sender) {
                      if constexpr (std::is_same_v<Sender, am::Sender>) {
                          operation(sender);
                      }
                  });
}

void start_put(Context& context, Location dest, const std::byte* source, std::size_t size, int pe,
               Completion* reusable) {
    for (std::size_t done = 0; done < size; done += longest_network_piece) {
        start_piece(context, dest + done,
                    {source + done, std::min(size - done, longest_network_piece), reusable}, pe);
    }
}

} // namespace

void start_piece(Context& context, Location dest, const Payload& payload, int pe) {
    issue_put(context, pe, context.traffic_to(dest, Traffic::data), Urgency::batched, payload,
              [&](auto& sender, const Payload& staged) { sender.put(dest, staged); });
}

void start_get(Context& context, std::byte* dest, Location source, std::size_t size, int pe,
               Completion* arrived) {
    for (std::size_t done = 0; done < size; done += longest_network_piece) {
        context.issue(pe, context.traffic_to(source, Traffic::data), Urgency::batched, [&](auto& sender) {
            sender.get(dest + done, source + done, std::min(size - done, longest_network_piece), arrived);
        });
    }
}

Traffic traffic_of(std::ptrdiff_t dest_stride, std::ptrdiff_t source_stride, Blocks blocks) {
    return is_dense(dest_stride, source_stride, blocks) ? Traffic::data : traffic_of_scattered(blocks);
}

void put_packet(Context& context, Location dest, PacketPool::Packet& packet, std::size_t size, int pe) {
    if (context.is_mate(pe)) {
        return put(context, dest, packet.data(), size, pe, Mode::blocking);
    }
    start_piece(context, dest, {packet.data(), size, &packet.leaving, Protocol::packet}, pe);
}

void indirect_put(Context& context, Location dest, const void* source, std::size_t size, int pe, Mode mode) {
    if (context.is_mate(pe)) {
        return put_to_mate(context, {dest, 0}, {static_cast<const std::byte*>(source), 0}, {size, 1}, pe);
    }
    Completion reusable;
    start_put(context, dest, static_cast<const std::byte*>(source), size, pe,
              mode == Mode::blocking ? &reusable : nullptr);
    context.await(reusable);
}

void indirect_get(Context& context, void* dest, Location source, std::size_t size, int pe, Mode mode) {
    if (context.is_mate(pe)) {
        return get_from_mate(context, {static_cast<std::byte*>(dest), 0}, {source, 0}, {size, 1}, pe);
    }
    Completion arrived;
    start_get(context, static_cast<std::byte*>(dest), source, size, pe,
              mode == Mode::blocking ? &arrived : nullptr);
    context.await(arrived);
}

void put_blocks(Context& context, Strided<Location> dest, Strided<const std::byte*> source, Blocks blocks,
                int pe) {
    if (is_dense(dest.stride, source.stride, blocks)) {
        return put(context, dest.start, source.start, blocks.bytes(), pe, Mode::blocking);
    }
    if (std::byte* const mapped = context.segments().mapped(dest.start, pe)) {
        return copy_blocks(mapped, dest.stride, source.start, source.stride, blocks);
    }
    if (context.is_mate(pe)) {
        return put_to_mate(context, dest, source, blocks, pe);
    }
    const std::size_t step = blocks_per_operation(context, dest.start, blocks, pe);
    Completion reusable;
    for (std::size_t done = 0; done < blocks.count; done += std::max(step, std::size_t{1})) {
        const Location to = dest.skip(done).start;
        const std::byte* const from = source.skip(done).start;
        if (step == 0) {
            start_put(context, to, from, blocks.size, pe, &reusable);
        } else {
            issue_packed(context, to, pe, [&](am::Sender& sender) {
                sender.put_blocks(to, dest.stride, from, source.stride,
                                  {blocks.size, std::min(step, blocks.count - done)});
            });
        }
    }
    context.await(reusable);
}

void get_blocks(Context& context, Strided<std::byte*> dest, Strided<Location> source, Blocks blocks, int pe,
                Mode mode) {
    if (is_dense(dest.stride, source.stride, blocks)) {
        return get(context, dest.start, source.start, blocks.bytes(), pe, mode);
    }
    if (const std::byte* const mapped = context.segments().mapped(source.start, pe)) {
        copy_blocks(dest.start, dest.stride, mapped, source.stride, blocks);
        return std::atomic_thread_fence(std::memory_order_acquire); // as in get
    }
    if (context.is_mate(pe)) {
        return get_from_mate(context, dest, source, blocks, pe);
    }
    const std::size_t step = blocks_per_operation(context, source.start, blocks, pe);
    for (std::size_t done = 0; done < blocks.count; done += std::max(step, std::size_t{1})) {
        std::byte* const to = dest.skip(done).start;
        const Location from = source.skip(done).start;
        if (step == 0) {
            start_get(context, to, from, blocks.size, pe, nullptr);
        } else {
            issue_packed(context, from, pe, [&](am::Sender& sender) {
                sender.get_blocks(to, dest.stride, from, source.stride,
                                  {blocks.size, std::min(step, blocks.count - done)});
            });
        }
    }
    if (mode == Mode::blocking) {
        context.quiet(std::span(&pe, 1));
    }
}

} // namespace isoshmem
