#include "diagnostics/profile/gather.hpp"

#include "collectives/collectives.hpp"
#include "rma/operations.hpp"

namespace isoshmem::profile {
namespace {

constexpr Location buffer_at{Segment::control, offsetof(ControlSegment, gather_buffer)};

/// Moves the first piece of `rest` into this PE's buffer.
void lay_out(const Context& context, std::span<const std::byte>& rest) {
    GatherBuffer& buffer = *reinterpret_cast<GatherBuffer*>(context.segments().local(buffer_at));
    buffer.size = std::min(rest.size(), buffer.piece.size());
    std::copy_n(rest.begin(), buffer.size, buffer.piece.begin());
    rest = rest.subspan(buffer.size);
}

void append_piece(Context& context, int pe, std::vector<std::byte>& bytes) {
    std::size_t size = 0;
    get(context,
        {pe, buffer_at + offsetof(GatherBuffer, size), reinterpret_cast<std::byte*>(&size), sizeof size},
        Mode::blocking);
    if (size != 0) {
        bytes.resize(bytes.size() + size);
        get(context,
            {pe, buffer_at + offsetof(GatherBuffer, piece), std::span(bytes).last(size).data(), size},
            Mode::blocking);
    }
}

} // namespace

// Peers may only read a control segment, so collectives say whose turn it is. In each round PE 0 reads up to
// the first PE that has more to come, which then refills its buffer. Without a trace one round is usual.
void gather(Group& everyone, std::span<const std::byte> mine, const Receiver& receive) {
    Context& context = everyone.context();
    const int me = everyone.rank();
    const int none = everyone.size();
    std::vector<std::byte> arrived;
    lay_out(context, mine);
    for (int next = 0;;) {
        const int unfinished =
            reduce_value(everyone, Signature::Kind::finalize, Least<int>{mine.empty() ? none : me}).value;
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
