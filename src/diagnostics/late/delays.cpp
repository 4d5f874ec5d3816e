#include "diagnostics/late/delays.hpp"

#include "base/bytes.hpp"

namespace isoshmem {

using namespace std::chrono_literals;

namespace {

constexpr std::uint64_t early_turns = 3;
constexpr std::uint64_t later_odds = 1024;
constexpr Clock::duration first_delay = 100ms; // outlasts the setting up of a connection too
constexpr Clock::duration early_delay = 10ms;
constexpr Clock::duration later_delay = 3ms;
constexpr Clock::duration shortest_stay = 20us;

// Long delays may take this much, and beyond it a quarter of the time.
constexpr Clock::duration allowance = 3s;

std::uint64_t occasion_of(const char* kind, const void* site, const void* other_site = nullptr) {
    return mix_hash(mix_hash(mix_hash(0, kind), reinterpret_cast<std::uintptr_t>(site)),
                    reinterpret_cast<std::uintptr_t>(other_site));
}

} // namespace

Delays::Turn Delays::next_turn(std::uint64_t occasion) {
    const std::uint64_t number = turns_[occasion]++;
    return {number, mix_hash(seed_, number)};
}

Clock::duration Delays::delay_for(std::uint64_t occasion) {
    const Turn turn = next_turn(occasion);
    const bool is_early = turn.number < early_turns;
    if ((!is_early && turn.random % later_odds != 0) || spent_ > allowance + (Clock::now() - start_) / 4) {
        return {};
    }
    return turn.number == 0 ? first_delay : is_early ? early_delay : later_delay;
}

Clock::duration Delays::stay_for(const void* site) {
    const std::scoped_lock lock(mutex_);
    return std::max(delay_for(occasion_of("stay", site)), shortest_stay);
}

Clock::duration Delays::gap_between(const void* first_site, const void* second_site) {
    const std::scoped_lock lock(mutex_);
    const Clock::duration gap = delay_for(occasion_of("gap", first_site, second_site));
    spent_ += gap;
    return gap;
}

std::optional<std::uint64_t> Delays::shuffle_for(const void* last_site) {
    const std::scoped_lock lock(mutex_);
    const Turn turn = next_turn(occasion_of("order", last_site));
    return turn.number != 0 && turn.random % 2 == 0 ? std::optional(turn.random) : std::nullopt;
}

void Delays::note_delay(Clock::duration delay) {
    const std::scoped_lock lock(mutex_);
    spent_ += delay >= later_delay ? delay : Clock::duration{};
}

} // namespace isoshmem
