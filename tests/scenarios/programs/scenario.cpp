#include "scenarios/programs/scenario.hpp"

#include <cstdio>
#include <map>

namespace isoshmem::test {
namespace {

std::map<std::string, void (*)()>& scenarios() {
    static std::map<std::string, void (*)()> by_name;
    return by_name;
}

std::string given_argument;

} // namespace

bool register_scenario(const char* name, void (*run)()) {
    return scenarios().emplace(name, run).second;
}

const std::string& argument() {
    return given_argument;
}

void start() {
    shmem_init();
    expect_layout(cross_mapped_segments); // a window would start an agent
}

void compute_for(std::chrono::milliseconds duration) {
    const auto end = std::chrono::steady_clock::now() + duration;
    while (std::chrono::steady_clock::now() < end) {
    }
}

} // namespace isoshmem::test

int main(int argc, char** argv) {
    using namespace isoshmem::test;
    if (argc < 2 || !scenarios().contains(argv[1])) {
        std::fprintf(stderr, "usage: %s SCENARIO [ARGUMENT], where the scenarios are:\n", argv[0]);
        for (const auto& [name, run] : scenarios()) {
            std::fprintf(stderr, "    %s\n", name.c_str());
        }
        return 2;
    }
    given_argument = argc > 2 ? argv[2] : "";
    scenarios().at(argv[1])();
}
