// What each PE tells the others of its waits, and what a series of such statuses proves. Pure logic.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace isoshmem {

/// It lies at the start of the control segment. Readers act only on samples that repeat, so no order is
/// needed.
struct WaitStatus {
    std::uint64_t has_left;   ///< the PE is exiting without finalize
    std::uint64_t collective; ///< numbers its wait in a collective that needs every PE, or is 0
    std::uint64_t
        blocked;         ///< numbers the wait in which no thread can act and all it sent has arrived, or is 0
    std::uint64_t polls; ///< grows while it waits, unless it is also stopped
    std::array<char, 64> routine;
    std::array<char, 496> description; ///< only under the checker
    std::uint64_t polling = 0; ///< numbers the stretch in which it has polled and changed nothing, or is 0
    std::uint64_t waiting = 0; ///< numbers a wait for other PEs, however much it serves meanwhile, or is 0
    std::uint64_t may_be_woken = 0; ///< while blocked: by a signal handler or a child process
};

struct Stall {
    enum class Kind { leaver_is_needed, all_others_blocked, deadlock, only_polling, only_outside_help };

    Kind kind;
    std::size_t pe; ///< one that waits in vain
};

class StallEvidence {
public:
    /// Takes a sample of every PE's status. If all PEs stay in the same waits over several samples, and each
    /// has polled again meanwhile, nothing can end those waits. If some of them are loops of the
    /// program's own, that is only likely; it takes more samples, and is said once.
    std::optional<Stall> add(std::vector<WaitStatus> sample) {
        const std::vector<WaitStatus> before = std::exchange(last_, std::move(sample));
        bool some_left = false;
        bool all_blocked = before.size() == last_.size();
        bool all_idle = all_blocked;
        bool some_polling = false;
        std::optional<std::size_t> in_collective;
        std::optional<std::size_t> first_present;
        for (std::size_t pe = 0; pe < before.size() && pe < last_.size(); ++pe) {
            const WaitStatus& status = last_[pe];
            some_left = some_left || status.has_left != 0;
            if (status.has_left == 0) {
                const auto stays = [&](auto wait) {
                    return status.*wait != 0 && status.*wait == before[pe].*wait &&
                           status.polls != before[pe].polls;
                };
                first_present = first_present.value_or(pe);
                in_collective = !in_collective && stays(&WaitStatus::collective) ? pe : in_collective;
                all_blocked = all_blocked && stays(&WaitStatus::blocked);
                some_polling = some_polling || stays(&WaitStatus::polling);
                all_idle = all_idle && (stays(&WaitStatus::blocked) || stays(&WaitStatus::polling) ||
                                        (status.waiting != 0 && status.waiting == before[pe].waiting));
            }
        }
        if (some_left && in_collective) {
            return Stall{Stall::Kind::leaver_is_needed, *in_collective};
        }
        repeats_ = all_blocked && first_present ? repeats_ + 1 : 0;
        idle_repeats_ = all_idle && some_polling && !some_left ? idle_repeats_ + 1 : 0;
        if (idle_repeats_ == idle_repeats_needed && first_present) {
            return Stall{Stall::Kind::only_polling, *first_present};
        }
        if (repeats_ < repeats_needed || !first_present) {
            return std::nullopt;
        }
        if (!some_left && std::ranges::any_of(last_, &WaitStatus::may_be_woken)) {
            return repeats_ == repeats_needed
                       ? std::optional(Stall{Stall::Kind::only_outside_help, *first_present})
                       : std::nullopt;
        }
        return Stall{some_left ? Stall::Kind::all_others_blocked : Stall::Kind::deadlock, *first_present};
    }

    const std::vector<WaitStatus>& last_sample() const { return last_; }

private:
    static constexpr int repeats_needed = 3;
    static constexpr std::uint64_t idle_repeats_needed = 8;

    std::vector<WaitStatus> last_;
    int repeats_ = 0;
    std::uint64_t idle_repeats_ = 0;
};

} // namespace isoshmem
