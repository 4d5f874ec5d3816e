#include "harness/catch_session.hpp"

#define CATCH_CONFIG_RUNNER
#include "harness/catch.hpp"

int isoshmem::test::run_catch_session(int argc, char** argv) {
    return Catch::Session().run(argc, argv);
}
