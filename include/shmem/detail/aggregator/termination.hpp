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
    news advance(counts own) {
        if (has_reported_) {
            const std::uint64_t verdict = observe(signals_of(me_)[children]);
            return verdict / 2 == wave_ ? pass_down(verdict % 2 != 0) : news::none;
        }
        for (int child = 0; child < child_count(); ++child) {
            if (observe(signals_of(me_)[child]) != wave_) {
                return news::none;
            }
            own.sent += reports_of(me_)[child].sent;
            own.handled += reports_of(me_)[child].handled;
        }
        if (me_ == 0) {
            const bool finished = handled_before_ == own.sent;
            handled_before_ = finished ? std::nullopt : std::optional(own.handled);
            return pass_down(finished);
        }
        const int parent = (me_ - 1) / children;
        const int place = (me_ - 1) % children;
        shmem_putmem_signal(reports_of(parent) + place, &own, sizeof own, signals_of(parent) + place, wave_,
                            SHMEM_SIGNAL_SET, block_.pe(parent));
        has_reported_ = true;
        return news::reported;
    }

private:
    news pass_down(bool finished) {
        shmem_fence(); // a child may overwrite its report once it has the verdict
        for (int child = first_child(); child < first_child() + child_count(); ++child) {
            shmem_signal_set(signals_of(child) + children, 2 * wave_ + (finished ? 1 : 0), block_.pe(child));
        }
        ++wave_;
        has_reported_ = false;
        return finished ? news::finished : news::next_wave;
    }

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
