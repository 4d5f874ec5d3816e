// What a seed of late delivery decides.
#include "diagnostics/late/delays.hpp"
#include "harness/catch.hpp"

#include <set>

namespace {

using isoshmem::Clock;
using isoshmem::Delays;

std::vector<std::tuple<bool, Clock::duration, Clock::duration, std::optional<std::uint64_t>>>
choices_of(std::uint64_t seed, const void* site) {
    Delays delays(seed, 1, 4);
    decltype(choices_of(seed, site)) choices;
    choices.reserve(200);
    for (int turn = 0; turn < 200; ++turn) {
        choices.emplace_back(delays.is_early(site), delays.stay_for(site), delays.lag_after(site),
                             delays.shuffle_for(site));
    }
    return choices;
}

} // namespace

TEST_CASE("A seed repeats its choices, wherever the program is loaded", "[policy]") {
    const std::array<char, 2> code{};
    CHECK(choices_of(5, code.data()) == choices_of(5, code.data() + 1));
    CHECK(choices_of(5, code.data()) != choices_of(7, code.data()));
}

TEST_CASE("Even seeds deliver a first use early, and let each PE lag behind each other", "[policy]") {
    constexpr int n_pes = 6;
    std::set<std::pair<int, int>> apart;
    for (std::uint64_t seed = 2; seed <= 12; seed += 2) {
        CHECK(Delays(seed, 0, n_pes).is_early(nullptr));
        CHECK_FALSE(Delays(seed + 1, 0, n_pes).is_early(nullptr));
        const auto lags = [&](int pe) {
            return Delays(seed, pe, n_pes).lag_after(nullptr) != Clock::duration();
        };
        for (int pair = 0; pair < n_pes * n_pes; ++pair) {
            if (lags(pair / n_pes) && !lags(pair % n_pes)) {
                apart.emplace(pair / n_pes, pair % n_pes);
            }
        }
    }
    CHECK(apart.size() == std::size_t{n_pes} * (n_pes - 1));
}
