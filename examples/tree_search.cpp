// Counts the ways to place N queens, in a search tree that starts on PE 0 and spreads by work stealing.
//
//     oshrun -n 4 tree_search [N]
//
// A PE with no work asks its lifelines, which are its neighbours in a hypercube. Each remembers the request
// until it has nodes to spare. Work is a remote call too, which calls itself again while the stack has nodes.
// So the search is over just when no call is left, and rpc::finish detects that.
#include "example.hpp"

#include <shmem/messages/dist_object.hpp>
#include <shmem/rpc.hpp>

#include <set>

namespace {

// A bit for each square of the next row that a queen attacks.
struct Node {
    std::uint32_t columns = 0;
    std::uint32_t left = 0;
    std::uint32_t right = 0;
};

struct Search {
    std::uint32_t all_columns = 0;
    std::vector<Node> stack{};
    std::set<int> thieves{};
    bool is_working = false;
    long solutions = 0;

    void expand_one() {
        const Node node = stack.back();
        stack.pop_back();
        solutions += node.columns == all_columns ? 1 : 0;
        for (std::uint32_t free = all_columns & ~(node.columns | node.left | node.right); free != 0;
             free &= free - 1) {
            const std::uint32_t square = free & -free;
            stack.push_back({node.columns | square, (node.left | square) << 1, (node.right | square) >> 1});
        }
    }
};

using Searches = shmem::dist_object<Search>;

void ask_lifelines(Searches& searches, shmem::rpc& calls) {
    for (int bit = 1; bit < shmem::n_pes(); bit *= 2) {
        if (const int victim = shmem::my_pe() ^ bit; victim < shmem::n_pes()) {
            calls.post(
                victim, [](Searches& theirs, int thief) { theirs->thieves.insert(thief); }, searches,
                shmem::my_pe());
        }
    }
}

// Takes nodes. With none, it does one turn of work: between turns the PE serves the others' calls.
struct Work {
    void operator()(Searches& searches, shmem::rpc& calls, std::span<const Node> given) const {
        Search& search = *searches;
        search.stack.insert(search.stack.end(), given.begin(), given.end());
        if (std::exchange(search.is_working, true) && !given.empty()) {
            return;
        }
        for (int step = 0; step < 2000 && !search.stack.empty(); ++step) {
            search.expand_one();
        }
        // The oldest nodes are nearest the root, and have the most under them.
        while (!search.thieves.empty() && search.stack.size() > 1) {
            const auto half = search.stack.begin() + std::ssize(search.stack) / 2;
            calls.post(search.thieves.extract(search.thieves.begin()).value(), Work{}, searches, calls,
                       std::vector(search.stack.begin(), half));
            search.stack.erase(search.stack.begin(), half);
        }
        search.is_working = !search.stack.empty();
        if (search.is_working) {
            calls.post(shmem::my_pe(), Work{}, searches, calls, std::vector<Node>());
        } else {
            ask_lifelines(searches, calls);
        }
    }
};

void tree_search(std::span<char*> arguments) {
    constexpr std::array known{1L,   0L,   0L,    2L,     10L,    4L,      40L,      92L,
                               352L, 724L, 2680L, 14200L, 73712L, 365596L, 2279184L, 14772512L};
    const std::size_t n = arguments.empty() ? 12 : to_number(arguments[0]).value_or(0);
    if (arguments.size() > 1 || n < 1 || n > known.size()) {
        throw BadInput("usage: tree_search [N]\nN is from 1 to 16 (default 12).");
    }
    Searches searches(Search{.all_columns = (1U << n) - 1});
    shmem::rpc calls;
    calls.post(shmem::my_pe(), Work{}, searches, calls, std::vector<Node>(shmem::my_pe() == 0 ? 1 : 0));
    calls.finish();

    const std::vector<long> found = shmem::allgather(calls.team(), searches->solutions);
    const long total = std::reduce(found.begin(), found.end());
    if (total != known.at(n - 1)) {
        throw std::logic_error("the number of solutions is wrong");
    }
    if (shmem::my_pe() == 0) {
        std::printf("%zu queens have %ld solutions, which %td PEs have found.\n", n, total,
                    std::ranges::count_if(found, [](long count) { return count != 0; }));
    }
}

} // namespace

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): the runtime reports it
    return run_example(argc, argv, tree_search);
}
