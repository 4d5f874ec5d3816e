// Every collective against a model, for jobs that force an algorithm. Some members block and others do not,
// and some have private buffers.
#include "api/groups.hpp"

using namespace isoshmem::test;

namespace {

class ModelledCalls {
public:
    ModelledCalls(const Group& group, std::size_t count, bool blocks)
        : group_(group), count_(count), blocks_(blocks) {}

    void check_all() {
        const std::size_t me = group_.rank;
        const std::size_t n = count_;
        const std::size_t all = n * group_.size();
        const std::size_t root = n % group_.size();
        const std::vector<std::size_t> shares(group_.size(), n);
        check(
            "broadcast", n, n, [&](std::size_t i) { return operand(root, i); }, shmem_uint64_broadcast,
            shmemx_uint64_broadcast_nb, n, static_cast<int>(root));
        check(
            "fcollect", n, all, [&](std::size_t i) { return operand(i / n, i % n); }, shmem_uint64_fcollect,
            shmemx_uint64_fcollect_nb, n);
        // Only the even ranks have a share.
        check(
            "collect", n, (group_.size() + 1) / 2 * n,
            [&](std::size_t i) { return operand(i / n * 2, i % n); }, shmem_uint64_collect,
            shmemx_uint64_collect_nb, me % 2 == 0 ? n : 0);
        check(
            "alltoall", all, all, [&](std::size_t i) { return operand(i / n, me * n + i % n); },
            shmem_uint64_alltoall, shmemx_uint64_alltoall_nb, n);
        check(
            "alltoalls", 2 * all, all, [&](std::size_t i) { return operand(i / n, 2 * (me * n + i % n)); },
            shmem_uint64_alltoalls, shmemx_uint64_alltoalls_nb, 1, 2, n);
        check(
            "reduce-scatter", all, n, [&](std::size_t i) { return sum(group_.size(), me * n + i); },
            shmemx_uint64_sum_reduce_scatter, shmemx_uint64_sum_reduce_scatter_nb, shares.data());
        for (const bool in_place : {false, true}) {
            in_place_ = in_place;
            check(
                "reduce", n, n, [&](std::size_t i) { return sum(group_.size(), i); }, shmem_uint64_sum_reduce,
                shmemx_uint64_sum_reduce_nb, n);
            check(
                "exscan", n, n, [&](std::size_t i) { return sum(me, i); }, shmem_uint64_sum_exscan,
                shmemx_uint64_sum_exscan_nb, n);
        }
    }

private:
    Word operand(std::size_t rank, std::size_t index) const { return word(group_.members[rank], index); }

    Word sum(std::size_t ranks, std::size_t index) const {
        Word total = 0;
        for (std::size_t rank = 0; rank < ranks; ++rank) {
            total += operand(rank, index);
        }
        return total;
    }

    void check(const char* name, std::size_t source_count, std::size_t dest_count, const auto& model,
               auto blocking, auto non_blocking, auto... arguments) const {
        CAPTURE(name, in_place_);
        group_.prepare(source_count, dest_count);
        std::copy_n(group_.source, in_place_ ? source_count : 0, group_.dest);
        const Word* const source = in_place_ ? group_.dest : group_.source;
        shmemx_req_h request = SHMEMX_REQ_INVALID;
        if (!blocks_) {
            non_blocking(group_.team, group_.dest, source, arguments..., &request);
        }
        group_.finish(blocks_ ? blocking(group_.team, group_.dest, source, arguments...)
                              : shmemx_req_wait(&request),
                      source_count);
        std::size_t right = 0;
        while (right < dest_count && group_.dest[right] == model(right)) {
            ++right;
        }
        REQUIRE(right == dest_count);
        group_.require_untouched(dest_count);
    }

    const Group& group_;
    std::size_t count_;
    bool blocks_;
    bool in_place_ = false;
};

} // namespace

TEST_CASE("Every collective agrees with a model", "[algorithms]") {
    constexpr std::size_t two_pieces = 66'001;
    const std::size_t capacity = 2 * two_pieces * static_cast<std::size_t>(shmem_n_pes());
    const Symmetric<Word> symmetric(2 * capacity);
    std::vector<Word> own(2 * capacity);
    // The checker reports private memory, and members that call different routines.
    const bool may_differ = std::getenv("SHMEM_CHECK") == nullptr;
    Word* const memory = may_differ && shmem_my_pe() % 3 == 0 ? own.data() : symmetric.data();
    const Group world{SHMEM_TEAM_WORLD, members_of(SHMEM_TEAM_WORLD), static_cast<std::size_t>(shmem_my_pe()),
                      memory, memory + capacity};
    for (std::size_t turn = 0; const std::size_t count : {1UL, 2UL, 125UL, 301UL, 302UL, two_pieces}) {
        const bool blocks = (turn++ + (may_differ ? world.rank : 0)) % 2 == 0;
        CAPTURE(count, blocks);
        ModelledCalls(world, count, blocks).check_all();
    }
}
