// The entry point of tests that run in one process.
#include "harness/catch_session.hpp"

int main(int argc, char** argv) {
    return isoshmem::test::run_catch_session(argc, argv);
}
