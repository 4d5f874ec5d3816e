// Breadth-first search of an undirected graph. Prints "vertex distance" for every vertex that can be reached
// from SOURCE, which by default is the lowest vertex.
//
//     oshrun -n 4 bfs FILE [SOURCE]
//
// edge_list.hpp describes the file.
#include "edge_list.hpp"

#include <shmem/aggregator.hpp>

#include <cinttypes>
#include <unordered_map>

namespace {

constexpr long unreached = -1;

struct Node {
    std::vector<Vertex> neighbours;
    long distance = unreached;
};

// The vertices that this PE owns.
using Graph = std::unordered_map<Vertex, Node>;

int owner(Vertex vertex) {
    return static_cast<int>((vertex * 0x9e3779b97f4a7c15 >> 32) % static_cast<Vertex>(shmem::n_pes()));
}

Graph read_graph(const shmem::text_files& files) {
    Graph graph;
    EdgeReader reader(files);
    {
        shmem::aggregator<Edge> edges(
            [&](Edge edge) { graph[edge.first].neighbours.push_back(edge.second); });
        reader.for_each_edge([&](Vertex from, Vertex to) {
            edges.push(owner(from), {from, to});
            edges.push(owner(to), {to, from});
        });
        edges.finish();
    }
    reader.agree();
    return graph;
}

// One finish for each level: the frontier's neighbours are visited at their owners.
void search(Graph& graph, Vertex source) {
    std::vector<const Node*> next;
    long level = 0;
    shmem::aggregator<Vertex> visits([&](Vertex vertex) {
        if (Node& node = graph.at(vertex); node.distance == unreached) {
            node.distance = level;
            next.push_back(&node);
        }
    });
    if (graph.contains(source)) {
        visits.push(owner(source), source);
    }
    for (visits.finish(); shmem::reduce(visits.team(), next.size()) != 0; visits.finish()) {
        ++level;
        for (const Node* const node : std::exchange(next, {})) {
            for (const Vertex neighbour : node->neighbours) {
                visits.push(owner(neighbour), neighbour);
            }
        }
    }
}

// The ends of an edge are both reached or both not, and at most one level apart.
void verify(const Graph& graph) {
    shmem::aggregator<std::pair<Vertex, long>> checks([&](std::pair<Vertex, long> end) {
        const long distance = graph.at(end.first).distance;
        if ((distance == unreached) != (end.second == unreached) || distance > end.second + 1) {
            throw std::logic_error("vertex " + std::to_string(end.first) + " has the wrong distance");
        }
    });
    for (const auto& [vertex, node] : graph) {
        for (const Vertex neighbour : node.neighbours) {
            checks.push(owner(neighbour), {neighbour, node.distance});
        }
    }
    checks.finish();
}

void print(const Graph& graph) {
    std::vector<std::pair<Vertex, long>> mine;
    for (const auto& [vertex, node] : graph) {
        if (node.distance != unreached) {
            mine.emplace_back(vertex, node.distance);
        }
    }
    auto rows = shmem::collect(shmem::team::world(), mine, 0);
    std::ranges::sort(rows);
    for (const auto& [vertex, distance] : rows) {
        std::printf("%" PRIu64 " %ld\n", vertex, distance);
    }
}

Vertex lowest_vertex(const Graph& graph) {
    Vertex lowest = UINT64_MAX;
    for (const auto& [vertex, node] : graph) {
        lowest = std::min(lowest, vertex);
    }
    return shmem::reduce(shmem::team::world(), lowest, std::ranges::min);
}

void bfs(std::span<char*> arguments) {
    const std::optional<Vertex> given = arguments.size() == 2 ? to_number(arguments[1]) : std::nullopt;
    if (arguments.size() != (given ? 2 : 1)) {
        throw BadInput("usage: bfs FILE [SOURCE]\nSOURCE is the number of a vertex (default: the lowest).");
    }
    Graph graph = read_graph(shmem::text_files(arguments[0]));
    const bool is_missing = given && owner(*given) == shmem::my_pe() && !graph.contains(*given);
    agree_on(is_missing ? std::string(arguments[0]) + ": no edge has vertex " + arguments[1] : "");
    search(graph, given ? *given : lowest_vertex(graph));
    verify(graph);
    print(graph);
}

} // namespace

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): the runtime reports it
    return run_example(argc, argv, bfs);
}
