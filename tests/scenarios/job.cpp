#include "scenarios/job.hpp"

#include "harness/catch.hpp"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

namespace isoshmem::test {

Command job(const Layout& layout, const Words& program, const Words& settings) {
    Command command{{OSHRUN, "-n", std::to_string(layout.pes)}};
    if (layout.nodes > 1) {
        command.argv.insert(command.argv.end(), {"--virtual-nodes", std::to_string(layout.nodes)});
    }
    command.argv.insert(command.argv.end(), program.begin(), program.end());

    Words& environment = command.environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (text.starts_with("SHMEM_") || text.starts_with("SMA_")) {
            environment.emplace_back(text.substr(0, text.find('=')));
        }
    }
    environment.push_back(std::string(layout_variable) + "=" + layout.name());
    environment.emplace_back("UCX_NET_DEVICES=lo");
    if (layout.network == Network::am || layout.data_by_rma()) {
        environment.emplace_back(layout.data_by_rma() ? "SHMEM_TRANSPORT=rma" : "SHMEM_TRANSPORT=am");
    }
    if (layout.network == Network::mixed) {
        environment.emplace_back("SHMEM_ATOMICS=cpu");
    }
    environment.insert(environment.end(), settings.begin(), settings.end());
    return command;
}

Command scenario(const Layout& layout, Words words, const Words& settings) {
    words.insert(words.begin(), SCENARIO_PROGRAM);
    return job(layout, words, settings);
}

std::vector<Layout> every_route(int pes) {
    return {{Network::direct, pes, 1}, {Network::am, pes, 2}, {Network::rma, pes, 2}};
}

Command behind(const Words& prefix, Command command) {
    command.argv.insert(command.argv.begin(), prefix.begin(), prefix.end());
    return command;
}

bool skipped_unless(bool possible, const char* reason) {
    if (!possible) {
        std::cout << "Skipped: " << reason << '\n';
    }
    return !possible;
}

bool works(const Words& command) {
    return run({command}).status == 0;
}

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

Words sorted_lines(std::string_view text) {
    Words lines = lines_of(text);
    std::ranges::sort(lines);
    return lines;
}

Words greetings(int pes) {
    std::string text;
    for (int pe = 0; pe < pes; ++pe) {
        text += "PE " + std::to_string(pe) + " of " + std::to_string(pes) + "\n";
    }
    return sorted_lines(text);
}

Outcome without_ucx_log(Outcome outcome) {
    for (const std::string& line : lines_of(std::exchange(outcome.err, ""))) {
        if (!line.starts_with('[') || !contains(line, " UCX  ")) {
            outcome.err += line + '\n';
        }
    }
    return outcome;
}

std::string require_success(const Command& command) {
    const Outcome outcome = run(command);
    CAPTURE(command.argv, outcome);
    REQUIRE(outcome.status == 0);
    REQUIRE(outcome.err.empty());
    return outcome.out;
}

std::string require_no_race(const Command& command) {
    const Outcome outcome = run(command);
    CAPTURE(command.argv, outcome);
    REQUIRE(outcome.status == 0);
    REQUIRE(lines_of(outcome.err).size() == 1);
    REQUIRE(outcome.err.starts_with("isoshmem: the race detector found no data races."));
    return outcome.err;
}

std::string require_failure(const Outcome& outcome, const Words& phrases) {
    CAPTURE(outcome);
    REQUIRE_FALSE(outcome.timed_out);
    REQUIRE(outcome.status != 0);
    const Words lines = lines_of(outcome.err);
    REQUIRE(lines.size() == 1);
    for (const std::string& phrase : phrases) {
        CAPTURE(phrase);
        CHECK(contains(lines.front(), phrase));
    }
    return lines.front();
}

} // namespace isoshmem::test
