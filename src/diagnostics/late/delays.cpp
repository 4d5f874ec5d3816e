#include "diagnostics/late/delays.hpp"

#include "base/bytes.hpp"

#include <bit>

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

constexpr std::uint64_t alternating_turns = 4 * early_turns;
constexpr Clock::duration first_lag = 30ms;
constexpr Clock::duration later_lag = 200us;

// Lags may take this much, and beyond it a thirtieth of the time.
constexpr Clock::duration lag_allowance = 500ms;

std::uint64_t occasion_of(const char* kind, const void* site, const void* other_site = nullptr) {
    return mix_hash(mix_hash(mix_hash(0, kind), reinterpret_cast<std::uintptr_t>(site)),
                    reinterpret_cast<std::uintptr_t>(other_site));
}

} // namespace

Delays::Delays(std::uint64_t seed, int my_pe, int n_pes)
    : job_seed_(seed), my_pe_(static_cast<std::uint64_t>(my_pe)),
      pe_bits_(std::bit_width(static_cast<std::uint64_t>(n_pes - 1) | 1)),
      seed_(mix_hash(seed, my_pe_ << 32)) {}

bool Delays::is_early_run(std::uint64_t turn) const {
    return (turn / early_turns + job_seed_) % 2 == 0;
}

bool Delays::is_early(const void* site) {
    const std::scoped_lock lock(mutex_);
    const Turn turn = next_turn(occasion_of("early", site));
    return turn.number < alternating_turns ? is_early_run(turn.number) : turn.random / later_odds % 4 == 0;
}

// The PEs that lag are those with one value of one bit of their number. Each choice comes round in turn, so
// that any two PEs get apart in both directions.
Clock::duration Delays::lag_after(const void* site) {
    const std::scoped_lock lock(mutex_);
    const std::uint64_t turn = next_turn(occasion_of("lag", site)).number;
    const std::uint64_t choice = job_seed_ / 2 + turn;
    const bool is_first = turn < alternating_turns;
    if ((my_pe_ >> choice / 2 % pe_bits_) % 2 != choice % 2 || (is_first && !is_early_run(turn)) ||
        lagged_ > lag_allowance + (Clock::now() - start_) / 30) {
        return {};
    }
    const Clock::duration lag = is_first ? first_lag : later_lag;
    lagged_ += lag;
    return lag;
}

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
