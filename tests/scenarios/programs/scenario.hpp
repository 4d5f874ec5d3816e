// A scenario is a whole SHMEM program. They share one executable, whose first argument names the one to run.
#pragma once

#include "harness/pe.hpp"

#include <chrono>
#include <string>

namespace isoshmem::test {

bool register_scenario(const char* name, void (*run)());

/// The word after the scenario's name on the command line.
const std::string& argument();

/// shmem_init, and a check that the job has the intended layout.
void start();

/// Keeps the processor busy, with no call to the library.
void compute_for(std::chrono::milliseconds duration);

/// Starts the library and finalizes it at the end of the scope.
struct Job {
    Job() { start(); }
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;
    ~Job() { shmem_finalize(); }
};

} // namespace isoshmem::test

/// Defines a scenario. When its body returns, main returns 0.
#define SCENARIO(name)                                                                                       \
    static void name();                                                                                      \
    [[maybe_unused]] static const bool name##_is_known = isoshmem::test::register_scenario(#name, name);     \
    static void name()
