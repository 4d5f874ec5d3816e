#include "diagnostics/profile_hatch.hpp"

#include "collectives/collectives.hpp"

namespace isoshmem::profile {
namespace {

constexpr Location hatch_at{Segment::control, Hatch::offset};

struct LowestPe {
    int pe;

    static LowestPe merged(LowestPe left, LowestPe right) { return {std::min(left.pe, right.pe)}; }
};

/// Moves the first piece of `rest` into this PE's hatch.
void lay_out(const Context& context, std::span<const std::byte>& rest) {
    Hatch& hatch = *reinterpret_cast<Hatch*>(context.segments().local(hatch_at));
    hatch.size = std::min(rest.size(), hatch.piece.size());
    std::copy_n(rest.begin(), hatch.size, hatch.piece.begin());
    rest = rest.subspan(hatch.size);
}

void append_piece(Context& context, int pe, std::vector<std::byte>& bytes) {
    std::size_t size = 0;
    get(context, &size, hatch_at + offsetof(Hatch, size), sizeof size, pe, Mode::blocking);
    if (size != 0) {
        bytes.resize(bytes.size() + size);
        get(context, std::span(bytes).last(size).data(), hatch_at + offsetof(Hatch, piece), size, pe,
            Mode::blocking);
    }
}

} // namespace

// Peers may only read a control segment, so collectives say whose turn it is. In each round PE 0 reads up to
// the first PE that has more to come, which then refills its hatch. Without a trace one round is usual.
void gather(Group& everyone, std::span<const std::byte> mine, const Receiver& receive) {
    Context& context = everyone.context();
    const int me = everyone.rank();
    const int none = everyone.size();
    std::vector<std::byte> arrived;
    lay_out(context, mine);
    for (int next = 0;;) {
        const int unfinished =
            reduce_value(everyone, Signature::Kind::finalize, LowestPe{mine.empty() ? none : me}).pe;
        for (; me == 0 && next < unfinished; ++next) {
            append_piece(context, next, arrived);
            receive(next, arrived);
            arrived.clear();
        }
        if (unfinished == none) {
            return;
        }
        if (me == 0) {
            append_piece(context, unfinished, arrived);
        }
        sync(everyone);
        if (me == unfinished) {
            lay_out(context, mine);
        }
    }
}

} // namespace isoshmem::profile
