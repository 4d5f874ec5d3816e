// Starts jobs and reads what they print.
#pragma once

#include "harness/command.hpp"
#include "harness/layout.hpp"

namespace isoshmem::test {

using Words = std::vector<std::string>;

constexpr Layout two_pes{Network::direct, 2, 1};

/// The command that runs a program with a layout. `settings` are NAME=VALUE; no others are inherited.
Command job(const Layout& layout, const Words& program, const Words& settings = {});

/// The same for a program of tests/scenarios/programs/scenario.hpp: its name, and perhaps an argument.
Command scenario(const Layout& layout, Words words, const Words& settings = {});

/// The layouts on which a test of the library's conduct is repeated.
std::vector<Layout> every_route(int pes);

/// The same command, run by another such as env or unshare.
Command behind(const Words& prefix, Command command);

/// Says so when a test cannot run here. CTest looks for these words.
bool skipped_unless(bool possible, const char* reason);
bool works(const Words& command);

bool contains(std::string_view text, std::string_view part);
Words sorted_lines(std::string_view text);

/// What the scenario `greet` prints on that many PEs, sorted.
Words greetings(int pes);

/// For jobs in which a call of UCX's fails, which it logs before the library reports it.
Outcome without_ucx_log(Outcome outcome);

/// Requires status 0 and nothing on standard error, and returns standard output.
std::string require_success(const Command& command);

/// The same under --races, whose last line it returns.
std::string require_no_race(const Command& command);

/// Requires a job that failed of its own accord, with one message, which has all these phrases. Returns it.
std::string require_failure(const Outcome& outcome, const Words& phrases);

} // namespace isoshmem::test
