#include "diagnostics/debug_info.hpp"
#include "harness/catch.hpp"

TEST_CASE("A function without debug information is named by its symbol", "[policy]") {
    using isoshmem::qualified_name_in;
    CHECK(qualified_name_in("main") == "main");
    CHECK(qualified_name_in("long ns::f<long>(int)") == "ns::f");
    CHECK(qualified_name_in("(anonymous namespace)::solve(int)") == "solve");
    CHECK(qualified_name_in("void ns::(anonymous namespace)::Grid::step<(Kind)1>(int) const") ==
          "ns::Grid::step");
    CHECK(qualified_name_in("(anonymous namespace)::Less::operator()(int, int) const") == "Less::operator()");
}
