// The ring in which a PE takes requests from the others of its node.
#include "harness/catch.hpp"
#include "unit/lone_pe.hpp"

using namespace isoshmem;
using isoshmem::test::ManualPe;

namespace {

struct Ring : ManualPe {
    Ring() {
        routes.mailbox.start();
        transport.progress.agent().stop();
    }

    /// Returns whether the doorbell has to be rung.
    bool post_swap(Mailbox::Ticket ticket, std::uint64_t value, bool fetches = false) {
        am::Encoder records(mailbox.buffer(ticket));
        records.atomic(place_of(0), {AtomicKind::swap, 8, value}, fetches);
        return mailbox.post(ticket, records.written().size(), fetches);
    }

    Mailbox& mailbox = Mailbox::of(memory.segments(), 0);
};

} // namespace

TEST_CASE_METHOD(Ring, "A mailbox is served in the order of its tickets, whoever posts first", "[messages]") {
    const Mailbox::Ticket first = mailbox.take_ticket();
    const Mailbox::Ticket second = mailbox.take_ticket();
    post_swap(second, 2);
    CHECK_FALSE(routes.mailbox.poll());
    post_swap(first, 1);
    CHECK(routes.mailbox.poll());
    CHECK(mailbox.has_served(second));
    CHECK(word(0) == 2);
}

TEST_CASE_METHOD(Ring, "A slot is used again only when it is served and its result is taken", "[messages]") {
    for (Mailbox::Ticket lap = 0; lap < 3; ++lap) {
        const Mailbox::Ticket first = mailbox.tickets_taken();
        for (std::size_t slot = 0; slot < Mailbox::slot_count; ++slot) {
            const Mailbox::Ticket ticket = mailbox.take_ticket();
            REQUIRE(mailbox.has_room_for(ticket));
            REQUIRE_FALSE(mailbox.has_served(ticket));
            post_swap(ticket, ticket, slot == 0);
        }
        CHECK_FALSE(mailbox.has_room_for(first + Mailbox::slot_count + 1));
        routes.mailbox.poll();
        CHECK(mailbox.has_room_for(first + Mailbox::slot_count + 1));
        CHECK_FALSE(mailbox.has_room_for(first + Mailbox::slot_count));
        mailbox.release(first);
        CHECK(word(0) == first + Mailbox::slot_count - 1);
    }
}

TEST_CASE_METHOD(Ring, "The agent is woken once, and only while no thread polls", "[messages]") {
    routes.mailbox.set_polling(true);
    CHECK_FALSE(post_swap(mailbox.take_ticket(), 1));
    routes.mailbox.set_polling(false);
    CHECK(word(0) == 1);
    CHECK(post_swap(mailbox.take_ticket(), 2));
    CHECK_FALSE(post_swap(mailbox.take_ticket(), 3));
    routes.mailbox.serve(Clock::now(), true);
    CHECK(post_swap(mailbox.take_ticket(), 4));
}
