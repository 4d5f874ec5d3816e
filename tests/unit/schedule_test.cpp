#include "harness/catch.hpp"
#include "schedule_model.hpp"

using isoshmem::test::Algorithm;
using isoshmem::test::find_fault;

namespace {

constexpr std::array algorithms = {
    Algorithm::short_reduce,   Algorithm::long_reduce, Algorithm::allgather, Algorithm::short_broadcast,
    Algorithm::long_broadcast, Algorithm::scan,        Algorithm::alltoall};

} // namespace

TEST_CASE("schedules are right for every size to 300", "[schedule]") {
    for (const Algorithm algorithm : algorithms) {
        for (int size = 1; size <= 300; ++size) {
            CAPTURE(algorithm, size);
            REQUIRE_THAT(find_fault(algorithm, size, size / 3, 1), Catch::Matchers::Equals(""));
        }
    }
}

TEST_CASE("broadcasts are right from every root", "[schedule]") {
    for (const Algorithm algorithm : {Algorithm::short_broadcast, Algorithm::long_broadcast}) {
        for (int size = 1; size <= 33; ++size) {
            for (int root = 0; root < size; ++root) {
                CAPTURE(algorithm, size, root);
                REQUIRE_THAT(find_fault(algorithm, size, root, 1), Catch::Matchers::Equals(""));
            }
        }
    }
}

TEST_CASE("schedules are right for 100,000 ranks", "[schedule]") {
    for (const Algorithm algorithm : algorithms) {
        CAPTURE(algorithm);
        REQUIRE_THAT(find_fault(algorithm, 100'000, 77'777, 33'333), Catch::Matchers::Equals(""));
    }
}
