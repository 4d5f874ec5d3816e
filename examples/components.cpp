// The connected components of an undirected graph. Prints "size lowest-vertex" for each, largest first.
//
//     oshrun -n 4 components FILE_OR_FOLDER...
//
// edge_list.hpp describes the files. The components are the trees of a union-find forest, which is a map from
// each vertex to a lower one. Joining two trees is a visit that hops from owner to owner, so the whole graph
// takes one finish, whatever its diameter.
#include "edge_list.hpp"

#include <shmem/rpc.hpp>
#include <shmem/unordered_multimap.hpp>

#include <cinttypes>
#include <map>

namespace {

using Graph = shmem::unordered_multimap<Vertex, Vertex>;
using Forest = shmem::unordered_map<Vertex, Vertex>; // a root is its own parent

// Runs at the owner of the higher of two vertices. It takes the lower of `other` and its parent as its
// parent, and those two are joined next.
struct Join {
    void operator()(Vertex vertex, Vertex& parent, Vertex other, Forest& forest) const {
        const auto [low, high] = std::pair<Vertex, Vertex>(std::minmax(parent, other));
        parent = low;
        if (high != vertex && high != low) {
            forest.visit(high, Join{}, low, forest);
        }
    }
};

void read_graph(EdgeReader& reader, Graph& graph) {
    auto batch = graph.batch();
    reader.for_each_edge([&](Vertex from, Vertex to) {
        batch.insert(from, to);
        batch.insert(to, from);
    });
    batch.finish();
}

// This PE's entries. Visits change the map, so a loop that makes any must not run over local().
std::vector<Edge> own_entries(const Forest& forest) {
    const auto entries = forest.local();
    return {entries.begin(), entries.end()};
}

void join_all(const Graph& graph, Forest& forest, shmem::rpc& calls) {
    for (const auto [vertex, neighbours] : graph.local()) {
        forest.insert(vertex, vertex); // both tables give it this owner
    }
    shmem::barrier();
    for (const auto [vertex, neighbours] : graph.local()) {
        for (const Vertex neighbour : neighbours) {
            if (neighbour < vertex) {
                forest.visit(vertex, Join{}, neighbour, forest);
            }
        }
    }
    calls.finish();
}

// Points every vertex at its root. Each round looks up all grandparents at once, and halves every path.
void flatten(Forest& forest, shmem::rpc& calls) {
    for (std::size_t moved = 1; moved != 0;) {
        std::vector<Edge> moves;
        for (const auto& [vertex, parent] : own_entries(forest)) {
            forest.find_async(parent).then([&moves, vertex, parent](std::optional<Vertex> grandparent) {
                if (grandparent != parent) {
                    moves.emplace_back(
                        vertex,
                        grandparent.value()); // NOLINT(bugprone-unchecked-optional-access): value checks
                }
            });
        }
        calls.finish();
        for (const auto& [vertex, grandparent] : moves) {
            forest[vertex] = grandparent;
        }
        moved = shmem::reduce(calls.team(), moves.size());
    }
}

// The ends of an edge have one root, so no component is split. And a search from the roots reaches every
// vertex, so no two are merged.
void verify(Graph& graph, Forest& forest) {
    std::map<Vertex, std::span<const Vertex>> unreached;
    for (const auto [vertex, neighbours] : graph.local()) {
        unreached.emplace(vertex, neighbours);
    }
    const std::vector<Edge> entries = own_entries(forest);
    const std::map<Vertex, Vertex> roots(entries.begin(), entries.end());
    shmem::aggregator<Edge> search([&](Edge step) {
        const auto [vertex, root] = step;
        if (roots.at(vertex) != root || root > vertex) {
            throw std::logic_error("vertex " + std::to_string(vertex) + " has the wrong root");
        }
        if (const auto node = unreached.extract(vertex)) {
            for (const Vertex neighbour : node.mapped()) {
                search.push(graph.owner(neighbour), {neighbour, root});
            }
        }
    });
    for (const auto& [vertex, root] : entries) {
        if (vertex == root) {
            search.push(shmem::my_pe(), {vertex, root});
        }
    }
    search.finish();
    if (!unreached.empty()) {
        throw std::logic_error("vertex " + std::to_string(unreached.begin()->first) +
                               " is not connected to its root");
    }
}

void print(const Forest& forest, shmem::rpc& calls) {
    shmem::unordered_map<Vertex, long> sizes;
    for (const auto [vertex, root] : forest.local()) {
        sizes.visit(root, [](long& size) { ++size; });
    }
    calls.finish();
    std::vector<std::pair<long, Vertex>> mine;
    for (const auto [root, size] : sizes.local()) {
        mine.emplace_back(-size, root);
    }
    auto rows = shmem::collect(calls.team(), mine, 0);
    std::ranges::sort(rows);
    for (const auto& [negated_size, root] : rows) {
        std::printf("%ld %" PRIu64 "\n", -negated_size, root);
    }
}

void components(std::span<char*> arguments) {
    if (arguments.empty()) {
        throw BadInput("usage: components FILE_OR_FOLDER...");
    }
    const shmem::text_files files(std::vector<std::string>(arguments.begin(), arguments.end()));
    Graph graph;
    EdgeReader reader(files);
    read_graph(reader, graph);
    reader.agree();

    Forest forest;
    shmem::rpc calls;
    join_all(graph, forest, calls);
    flatten(forest, calls);
    verify(graph, forest);
    print(forest, calls);
}

} // namespace

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): the runtime reports it
    return run_example(argc, argv, components);
}
