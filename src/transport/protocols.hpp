// How the bytes of a put get from the caller's buffer to the network. The choice is a pure function.
#pragma once

#include "transport/completion.hpp"
#include "transport/routes.hpp"

#include <algorithm>
#include <array>

namespace isoshmem {

enum class Protocol {
    in_line,  ///< copied into a batch, or into the NIC's own request
    packet,   ///< sent from a registered packet, so the caller's buffer is free at once and needs no key
    zero_copy ///< sent from where they are
};

using ProtocolCounts = std::array<std::uint64_t, 3>;

struct Payload {
    const std::byte* data;
    std::size_t size;
    Completion* reusable; ///< if given, tells when the data may change again
    Protocol protocol = Protocol::zero_copy;
    bool more_follows = false; ///< another piece of the same put comes next, so this one needs no reply
};

class ProtocolPolicy {
public:
    explicit ProtocolPolicy(const Settings& settings)
        : am_inline_limit_(std::min(settings.inline_limit.value_or(SIZE_MAX), settings.am_batch_size / 2)),
          rma_inline_limit_(settings.inline_limit.value_or(128)),
          packet_limit_(std::min(settings.packet_limit.value_or(8 * kib), settings.packet_size)) {}

    /// `gains_nothing_by_copy()` says that the caller is not waiting for its buffer, and the NIC knows it.
    Protocol choose(Route route, std::size_t size, const auto& gains_nothing_by_copy) const {
        if (size <= (route == Route::am ? am_inline_limit_ : rma_inline_limit_)) {
            return Protocol::in_line;
        }
        return size <= packet_limit_ && !gains_nothing_by_copy() ? Protocol::packet : Protocol::zero_copy;
    }

private:
    std::size_t am_inline_limit_;
    std::size_t rma_inline_limit_;
    std::size_t packet_limit_;
};

} // namespace isoshmem
