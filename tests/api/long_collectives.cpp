// Collectives of many pieces, and what they put on the network.
#include "api/groups.hpp"

#include <bit>
#include <functional>

using namespace isoshmem::test;

namespace {

// More pieces than the pipeline is deep, and a last one that is short.
constexpr std::size_t many_pieces = 3 * MiB / sizeof(Word) + 1001;

Group whole_world(Word* dest, Word* source) {
    return {SHMEM_TEAM_WORLD, members_of(SHMEM_TEAM_WORLD), static_cast<std::size_t>(shmem_my_pe()), dest,
            source};
}

std::size_t bytes_sent_by(const std::function<void()>& collective) {
    shmem_barrier_all();
    const std::size_t before = shmemx_ctx_counter(SHMEM_CTX_DEFAULT, SHMEMX_COUNTER_COLLECTIVE_BYTES);
    collective();
    return shmemx_ctx_counter(SHMEM_CTX_DEFAULT, SHMEMX_COUNTER_COLLECTIVE_BYTES) - before;
}

} // namespace

TEST_CASE("Collectives of many pieces take symmetric and private buffers", "[long]") {
    const auto pes = static_cast<std::size_t>(shmem_n_pes());
    const std::size_t share = many_pieces / pes;
    const Symmetric<Word> symmetric(2 * (many_pieces + 1));
    std::vector<Word> own(2 * (many_pieces + 1));
    const bool may_be_private = std::getenv("SHMEM_CHECK") == nullptr;
    for (const int private_pes : {0, may_be_private ? shmem_n_pes() : 0, may_be_private ? 1 : 0}) {
        CAPTURE(private_pes);
        Word* const memory = shmem_my_pe() < private_pes ? own.data() : symmetric.data();
        const Group group = whole_world(memory, memory + many_pieces + 1);

        group.prepare(many_pieces, many_pieces);
        group.finish(shmem_sum_reduce(group.team, group.dest, group.source, many_pieces), many_pieces);
        group.require_run(0, many_pieces, word(0, 0) * pes * (pes + 1) / 2, pes);
        group.require_untouched(many_pieces);

        group.prepare(many_pieces, many_pieces);
        group.finish(shmem_sum_inscan(group.team, group.dest, group.source, many_pieces), many_pieces);
        group.require_run(0, many_pieces, word(0, 0) * (group.rank + 1) * (group.rank + 2) / 2,
                          group.rank + 1);

        group.prepare(many_pieces, many_pieces);
        group.finish(shmem_broadcast(group.team, group.dest, group.source, many_pieces, last_pe()),
                     many_pieces);
        group.require_run(0, many_pieces, word(last_pe(), 0));

        group.prepare(share, many_pieces);
        group.finish(shmem_fcollect(group.team, group.dest, group.source, share), share);
        for (std::size_t rank = 0; rank < pes; ++rank) {
            group.require_run(rank * share, share, word(group.members[rank], 0));
        }

        group.prepare(many_pieces, many_pieces);
        group.finish(shmem_alltoall(group.team, group.dest, group.source, share), many_pieces);
        for (std::size_t rank = 0; rank < pes; ++rank) {
            group.require_run(rank * share, share, word(group.members[rank], group.rank * share));
        }
    }
}

TEST_CASE("A long floating-point sum has the same bits on every PE, each time, blocking or not", "[long]") {
    const Symmetric<double> terms(many_pieces);
    const Symmetric<double> sums(2 * many_pieces);
    for (std::size_t i = 0; i < many_pieces; ++i) {
        terms[i] = 1 / static_cast<double>(scramble(static_cast<Word>(shmem_my_pe()), i) % 1'000'003 + 1);
    }
    shmem_sum_reduce(SHMEM_TEAM_WORLD, sums.data(), terms.data(), many_pieces);
    shmemx_req_h request = SHMEMX_REQ_INVALID;
    shmemx_sum_reduce_nb(SHMEM_TEAM_WORLD, sums + many_pieces, terms.data(), many_pieces, &request);
    shmemx_req_wait(&request);
    shmem_barrier_all();
    std::vector<Word> theirs(2 * many_pieces);
    shmem_getmem(theirs.data(), sums, theirs.size() * sizeof(Word), next_pe());
    std::size_t same = 0;
    for (std::size_t i = 0; i < theirs.size(); ++i) {
        same += theirs[i] == std::bit_cast<Word>(sums[i % many_pieces]) ? 1U : 0U;
    }
    REQUIRE(same == theirs.size());
}

TEST_CASE("The PEs of a node share the sending, and send each other nothing over the network", "[traffic]") {
    REQUIRE(layout().nodes == 2);
    constexpr std::size_t size = 3 * MiB;
    constexpr std::size_t slack = 4 * KiB; // for the checker's messages
    const auto pes = static_cast<std::size_t>(shmem_n_pes());
    const Symmetric<char> dest(size);
    const Symmetric<char> source(size);
    const auto require_about = [&](std::size_t sent, std::size_t expected) {
        CHECK(sent + slack >= expected);
        CHECK(sent <= expected + slack);
    };
    // Each node has to send its partial sums once, its shares once, and half of its blocks.
    require_about(bytes_sent_by([&] { shmem_char_sum_reduce(SHMEM_TEAM_WORLD, dest, source, size); }),
                  size / (pes / 2));
    require_about(bytes_sent_by([&] { shmem_fcollectmem(SHMEM_TEAM_WORLD, dest, source, size / pes); }),
                  size / pes);
    require_about(bytes_sent_by([&] { shmem_alltoallmem(SHMEM_TEAM_WORLD, dest, source, size / pes); }),
                  size / 2);
    require_about(bytes_sent_by([&] { shmem_broadcastmem(SHMEM_TEAM_WORLD, dest, source, size, 0); }),
                  layout().node_of(shmem_my_pe()) == 0 ? size / (pes / 2) : 0);
}

// Otherwise the leaders would relay such short blocks. Only they send the checker's messages.
TEST_CASE("A forced algorithm is the one that runs", "[forced-pairwise]") {
    const auto pes = static_cast<std::size_t>(shmem_n_pes());
    const auto elsewhere = pes - static_cast<std::size_t>(shmem_team_n_pes(SHMEM_TEAM_SHARED));
    const Symmetric<char> dest(pes);
    const Symmetric<char> source(pes);
    const std::size_t sent = bytes_sent_by([&] { shmem_alltoallmem(SHMEM_TEAM_WORLD, dest, source, 1); });
    CHECK((shmem_team_my_pe(SHMEM_TEAM_SHARED) == 0 ? sent >= elsewhere : sent == elsewhere));
}
