#include "diagnostics/profile_hatch.hpp"

#include "atomics/atomic.hpp"
#include "collectives/collectives.hpp"

namespace isoshmem::profile {
namespace {

constexpr std::size_t piece_size = sizeof(Hatch::piece);
constexpr Location start{Segment::control, Hatch::offset};

Hatch& own_hatch(const Context& context) {
    return *reinterpret_cast<Hatch*>(context.segments().local(start));
}

void count_up(Context& context, std::size_t counter, int pe) {
    // Keeps this PE's use of the piece ahead of the count on any route. Pairs with the acquire in await.
    std::atomic_thread_fence(std::memory_order_release);
    perform_atomic(context, start + counter, {AtomicKind::add, sizeof(std::uint64_t), 1}, nullptr, pe,
                   Mode::non_blocking, Urgency::now);
    context.quiet();
}

void await(const Context& context, std::uint64_t& counter, std::uint64_t count) {
    // The acquire pairs with the release in count_up.
    context.terms().waiting.until(
        [&] { return std::atomic_ref(counter).load(std::memory_order_acquire) >= count; }, Awaited::some_pe);
}

void lay_out(Hatch& hatch, std::span<const std::byte> rest) {
    std::copy_n(rest.begin(), std::min(rest.size(), piece_size), hatch.piece.begin());
}

std::vector<std::byte> fetch(Context& context, int pe, std::uint64_t& replies) {
    std::uint64_t size = 0;
    get(context, &size, start + offsetof(Hatch, size), sizeof size, pe, Mode::blocking);
    std::vector<std::byte> bytes(size);
    for (std::size_t done = 0; done < size; done += piece_size) {
        if (done != 0) {
            count_up(context, offsetof(Hatch, requests), pe);
            await(context, own_hatch(context).replies, ++replies);
        }
        get(context, &bytes[done], start + offsetof(Hatch, piece), std::min(piece_size, size - done), pe,
            Mode::blocking);
    }
    return bytes;
}

} // namespace

void gather(Group& everyone, std::span<const std::byte> mine, const Receiver& receive) {
    Context& context = everyone.context();
    Hatch& hatch = own_hatch(context);
    hatch.size = mine.size();
    lay_out(hatch, mine);
    sync(everyone);
    if (everyone.rank() == 0) {
        receive(0, mine);
        std::uint64_t replies = 0;
        for (int pe = 1; pe < everyone.size(); ++pe) {
            receive(pe, fetch(context, pe, replies));
        }
        return;
    }
    for (std::size_t done = piece_size; done < mine.size(); done += piece_size) {
        await(context, hatch.requests, done / piece_size);
        lay_out(hatch, mine.subspan(done));
        count_up(context, offsetof(Hatch, replies), 0);
    }
}

} // namespace isoshmem::profile
