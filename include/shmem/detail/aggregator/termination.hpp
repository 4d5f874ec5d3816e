// Finds out, without blocking, that no buffer is on its way anywhere.
#pragma once

#include "../core/team_block.hpp"

namespace shmem::detail {

/// Idle members add up, in waves over a tree, how many buffers they have sent and handled. If a wave counts
/// as many sent as the wave before counted handled, then between the two nothing was under way and nobody had
/// anything to send: the four-counter method.
class termination {
public:
    struct counts {
        std::uint64_t sent = 0;
        std::uint64_t handled = 0;
    };

    enum class news { none, reported, next_wave, finished };

    static constexpr int children = 4;

    /// A signal from each child, with the number of its wave, and then the parent's verdict.
    static constexpr std::size_t signals = children + 1;

    /// Where in each member's block the signals are, and a report for each child.
    termination(const team_block& block, std::size_t signals_at, std::size_t reports_at)
        : block_(block), me_(block.members().my_pe()), signals_at_(signals_at), reports_at_(reports_at) {}

    /// Call it only while this member has nothing left to send.
    news advance(counts own);

private:
    news pass_down(bool finished);

    int first_child() const noexcept { return me_ * children + 1; }
    int child_count() const noexcept {
        return std::clamp(block_.members().n_pes() - first_child(), 0, children);
    }

    std::uint64_t* signals_of(int member) const noexcept {
        return reinterpret_cast<std::uint64_t*>(block_.at(member) + signals_at_);
    }
    counts* reports_of(int member) const noexcept {
        return reinterpret_cast<counts*>(block_.at(member) + reports_at_);
    }

    const team_block& block_;
    int me_;
    std::size_t signals_at_;
    std::size_t reports_at_;
    std::uint64_t wave_ = 1;
    bool has_reported_ = false;
    std::optional<std::uint64_t> handled_before_;
};

} // namespace shmem::detail
