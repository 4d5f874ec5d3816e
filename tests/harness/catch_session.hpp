// Catch2's runner behind one function, so that version 2's implementation is compiled once.
#pragma once

namespace isoshmem::test {

/// Runs the test cases that the command line selects and returns the exit status.
int run_catch_session(int argc, char** argv);

} // namespace isoshmem::test
