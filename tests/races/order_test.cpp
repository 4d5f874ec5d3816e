// The happens-before relation in one process, and what it does beyond its bounds.
#include "diagnostics/races/order.hpp"
#include "harness/catch.hpp"
#include "heap/mapping.hpp"

using namespace isoshmem;
using namespace isoshmem::races;

namespace {

struct ThreePes {
    Mapping memory = Mapping::anonymous(sizeof(History));
    History& history = *reinterpret_cast<History*>(memory.data());
    Order writer{history, 0, 3};
    Order reader{history, 1, 3};
    Order other{history, 2, 3};
    Stream stream{1};
    Flag flag{7, 0xff};

    EventId put(Flag writes = {}) {
        return writer.issue(&stream, {.target = 1, .writes = writes, .obeys_fence = true});
    }
};

} // namespace

TEST_CASE_METHOD(ThreePes, "A flag delivers what is before its fence, also for those who hear of it",
                 "[order]") {
    const EventId fenced = put();
    writer.fence(stream);
    const EventId unfenced = put();
    put(flag);
    const Time after_flag = writer.now();
    CHECK_FALSE(reader.is_over(fenced, Side::target, {}));

    reader.read(flag);
    CHECK(reader.is_over(fenced, Side::target, {}));
    CHECK_FALSE(reader.is_over(unfenced, Side::target, {}));
    CHECK_FALSE(reader.follows(0, after_flag));
    CHECK_FALSE(other.is_over(fenced, Side::target, {}));

    reader.arrive(1, 0);
    other.depart(1, std::array{1});
    CHECK(other.is_over(fenced, Side::target, {}));
    CHECK_FALSE(writer.is_over(fenced, Side::buffer, {}));
}

TEST_CASE_METHOD(ThreePes, "A flag that has dropped out of the history still orders", "[order]") {
    const Time before_flag = writer.now();
    put(flag);
    const Time after_flag = writer.now();
    for (std::size_t i = 0; i < History::max_events; ++i) {
        other.issue(nullptr, {});
    }
    const EventId recent = put();
    reader.read(flag);
    CHECK(reader.follows(0, before_flag));
    CHECK_FALSE(reader.follows(0, after_flag));
    CHECK_FALSE(reader.is_over(recent, Side::target, {}));
}

TEST_CASE_METHOD(ThreePes, "A clock or an arrival that has dropped out still orders", "[order]") {
    const Time first = other.now();
    other.arrive(1, 0);
    writer.depart(1, std::array{2});
    writer.arrive(2, 0);
    for (std::uint64_t collective = 3; collective < 3 + 2 * History::max_arrivals; ++collective) {
        other.arrive(collective, 0);
        writer.arrive(collective, 0);
        writer.depart(collective, std::array{2});
    }
    CHECK_FALSE(history.has_dropped_arrival);
    reader.depart(2, std::array{0});
    CHECK(reader.follows(2, first));
    CHECK(history.has_dropped_arrival);
}

TEST_CASE_METHOD(ThreePes, "A PE that is slow to leave a collective learns nothing of another team's",
                 "[order]") {
    const Time before = writer.now();
    writer.arrive(1, 5);
    const Time after = writer.now();
    for (std::uint64_t team = 1; team < 100; ++team) {
        writer.arrive(team << 32 | 1, 0);
    }
    CHECK(reader.depart(1, std::array{0}) == 5);
    CHECK(reader.follows(0, before));
    CHECK_FALSE(reader.follows(0, after));
}
