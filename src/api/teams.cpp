#include "api/define.hpp"

#include <shmem/extensions/more_collectives.h>
#include <shmem/teams.h>

namespace isoshmem::api {
namespace {

/// What a split is to make of one of its teams.
struct Wish {
    const shmem_team_config_t* config;
    long mask;
    shmem_team_t* team;

    bool is_valid() const {
        return mask == 0 || (mask == SHMEM_TEAM_NUM_CONTEXTS && on_host("config", config) != nullptr &&
                             config->num_contexts >= 0);
    }
};

// `my_teams` is empty on a PE that joins none, and otherwise has an entry for each wish.
int split(Team& parent, std::span<const PeRange> my_teams, std::span<const Wish> wishes, bool possible) {
    possible = possible && std::ranges::all_of(wishes, &Wish::is_valid);
    const std::optional<std::vector<Handle>> handles = runtime().split(parent, my_teams, possible);
    if (!handles) {
        return -1;
    }
    for (std::size_t i = 0; i < handles->size(); ++i) {
        runtime().team((*handles)[i]).num_contexts = wishes[i].mask != 0 ? wishes[i].config->num_contexts : 0;
        *wishes[i].team = reinterpret_cast<shmem_team_t>((*handles)[i]);
    }
    return 0;
}

int split_strided(shmem_team_t parent_team, Progression ranks, const Wish& wish) {
    *required("new_team", wish.team) = SHMEM_TEAM_INVALID;
    if (parent_team == SHMEM_TEAM_INVALID) {
        return -1;
    }
    Team& parent = team_of(parent_team);
    const bool possible = ranks.fits_within(parent.group().size());
    const bool joins = possible && ranks.index_of(parent.group().rank()) >= 0;
    const PeRange pes = joins ? parent.members().select(ranks) : parent.members();
    return split(parent, {&pes, joins ? 1U : 0U}, {&wish, 1}, possible);
}

int split_by_color(shmem_team_t parent_team, int color, int key, const Wish& wish) {
    *required("new_team", wish.team) = SHMEM_TEAM_INVALID;
    if (parent_team == SHMEM_TEAM_INVALID) {
        return -1;
    }
    Team& parent = team_of(parent_team);
    announce(parent.group(), {});
    const std::optional<PeRange> pes = parent.members_of_color(color, key);
    return split(parent, pes ? std::span(&*pes, 1) : std::span<const PeRange>(), {&wish, 1}, true);
}

int split_2d(shmem_team_t parent_team, int width, const std::array<Wish, 2>& wishes) {
    *required("xaxis_team", wishes[0].team) = SHMEM_TEAM_INVALID;
    *required("yaxis_team", wishes[1].team) = SHMEM_TEAM_INVALID;
    if (parent_team == SHMEM_TEAM_INVALID) {
        return -1;
    }
    Team& parent = team_of(parent_team);
    const auto [row, column] =
        row_and_column(parent.group().rank(), parent.group().size(), std::max(width, 1));
    return split(parent, std::array{parent.members().select(row), parent.members().select(column)}, wishes,
                 width > 0);
}

int get_config(shmem_team_t team, long mask, shmem_team_config_t* config) {
    if (team == SHMEM_TEAM_INVALID) {
        return -1;
    }
    const int num_contexts = team_of(team).num_contexts;
    if (mask == 0) {
        return 0;
    }
    if (mask != SHMEM_TEAM_NUM_CONTEXTS || on_host("config", config) == nullptr) {
        return -1;
    }
    config->num_contexts = num_contexts;
    return 0;
}

int translate(shmem_team_t from, int pe, shmem_team_t to) {
    if (from == SHMEM_TEAM_INVALID || to == SHMEM_TEAM_INVALID) {
        return -1;
    }
    const PeRange& source = team_of(from).members();
    const PeRange& dest = team_of(to).members();
    return source.has_rank(pe) ? dest.rank_of(source.pe(pe)) : -1;
}

void destroy(shmem_team_t team) {
    if (team != SHMEM_TEAM_INVALID && !has_ended()) {
        runtime().destroy_team(handle_of(team));
    }
}

} // namespace
} // namespace isoshmem::api

using namespace isoshmem::api;

// clang-format off
ISOSHMEM_DEFINE_AS(int, shmem_team_my_pe, (shmem_team_t team),
                   team != SHMEM_TEAM_INVALID ? team_of(team).group().rank() : -1)
ISOSHMEM_DEFINE_AS(int, shmem_team_n_pes, (shmem_team_t team),
                   team != SHMEM_TEAM_INVALID ? team_of(team).group().size() : -1)
ISOSHMEM_DEFINE_AS(int, shmem_team_get_config, (shmem_team_t team, long config_mask, shmem_team_config_t* config),
                   get_config(team, config_mask, config))
ISOSHMEM_DEFINE_AS(int, shmem_team_translate_pe, (shmem_team_t src_team, int src_pe, shmem_team_t dest_team),
                   translate(src_team, src_pe, dest_team))
ISOSHMEM_DEFINE_AS(int, shmem_team_split_strided,
                   (shmem_team_t parent_team, int start, int stride, int size,
                    const shmem_team_config_t* config, long config_mask, shmem_team_t* new_team),
                   split_strided(parent_team, {start, stride, size}, {config, config_mask, new_team}))
ISOSHMEM_DEFINE_AS(int, shmem_team_split_2d,
                   (shmem_team_t parent_team, int xrange,
                    const shmem_team_config_t* xaxis_config, long xaxis_mask, shmem_team_t* xaxis_team,
                    const shmem_team_config_t* yaxis_config, long yaxis_mask, shmem_team_t* yaxis_team),
                   split_2d(parent_team, xrange,
                            {{{xaxis_config, xaxis_mask, xaxis_team}, {yaxis_config, yaxis_mask, yaxis_team}}}))
ISOSHMEM_DEFINE_EXTENSION(int, shmemx_team_split_color, (shmem_team_t parent_team, int color, int key, shmem_team_t* new_team),
                          split_by_color(parent_team, color, key, {nullptr, 0, new_team}))
ISOSHMEM_DEFINE_AS(void, shmem_team_destroy, (shmem_team_t team), destroy(team))
// clang-format on
