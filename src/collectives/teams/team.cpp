#include "collectives/teams/team.hpp"

#include "collectives/collectives.hpp"

namespace isoshmem {
namespace {

struct Choice {
    int color;
    int key;
    int pe;
};

struct Consent {
    bool given;

    static Consent merged(Consent left, Consent right) { return {left.given && right.given}; }
};

} // namespace

std::optional<std::vector<std::unique_ptr<Team>>> Team::split(std::span<const PeRange> my_teams, bool able) {
    // A key follows from the team's ancestry, so members agree on it without a word.
    const std::uint64_t split_key = mix_hash(group_.key(), ++splits_);
    std::vector<std::uint64_t> keys;
    std::vector<SyncSlotTable::Claim> sync_slots;
    for (const PeRange& pes : my_teams) {
        keys.push_back(mix_hash(mix_hash(split_key, keys.size()), static_cast<std::uint64_t>(pes.pe(0))) | 1);
        able = sync_slots.emplace_back(group_.resources().sync_slots.claim(keys.back())) && able;
    }
    if (!reduce_value(group_, Signature::Kind::split, Consent{able}).given) {
        return std::nullopt;
    }
    std::vector<std::unique_ptr<Team>> teams;
    teams.reserve(my_teams.size());
    for (std::size_t i = 0; i < my_teams.size(); ++i) {
        teams.push_back(
            std::make_unique<Team>(group_.resources(), my_teams[i], keys[i], std::move(sync_slots[i])));
    }
    return teams;
}

std::optional<PeRange> Team::members_of_color(int color, int key) {
    const Choice mine{color, key, members().pe(group_.rank())};
    std::vector<std::byte> no_keys;
    std::vector<Choice> all = allgather_with_keys(group_, Signature::Kind::split, mine, {}, no_keys);
    std::erase_if(all, [&](const Choice& theirs) { return theirs.color != color; });
    std::ranges::stable_sort(all, {}, &Choice::key);
    std::vector<int> pes(all.size());
    std::ranges::transform(all, pes.begin(), &Choice::pe);
    return color >= 0 ? std::optional(PeRange(pes)) : std::nullopt;
}

std::array<Progression, 2> row_and_column(int rank, int size, int width) {
    width = std::min(width, size);
    const int x = rank % width;
    return {{{rank - x, 1, std::min(width, size - (rank - x))}, {x, width, (size - x + width - 1) / width}}};
}

} // namespace isoshmem
