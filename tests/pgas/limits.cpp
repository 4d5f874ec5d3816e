// What only large inputs show: hangs, and memory or work that grows. And misuse that must not go unnoticed.
#include "pgas/teams.hpp"

#include <thread>

namespace isoshmem::test {
namespace {

using Map = shmem::unordered_map<long, long>;

/// Ways for the others to wait for PE 0, which calls each after it has pushed.
std::vector<std::function<void()>> waits(long* flag) {
    const auto raise_flags = [flag] {
        for (int pe = 0; shmem::my_pe() == 0 && pe < shmem::n_pes(); ++pe) {
            shmem_long_atomic_set(flag, 1, pe);
        }
    };
    return {shmem::barrier,
            shmem_barrier_all,
            [] { shmem_free(shmem_malloc(8)); },
            [] { const shmem::array<int> another(1); },
            [] { shmem::sync_nb().wait(); },
            [] { static_cast<void>(shmem::team::world().split(0, 1, 1)); },
            [flag] { shmem_long_sum_reduce(SHMEM_TEAM_WORLD, flag + 1, flag + 2, 1); },
            [=] {
                raise_flags();
                shmem_long_wait_until(flag, SHMEM_CMP_EQ, 1);
                shmem_long_atomic_set(flag, 0, shmem::my_pe());
            },
            [=] {
                raise_flags();
                while (shmem_long_test(flag, SHMEM_CMP_EQ, 1) == 0) {
                }
            }};
}

TEST_CASE("a PE that waits elsewhere holds up no push, and runs no handler there", "[limits]") {
    const Symmetric<long> flag(3);
    for (const int columns : {0, 2}) {
        const shmem::aggregator_options options{.buffer_size = 256, .columns = columns};
        std::size_t next = 0;
        shmem::aggregator<std::string> items(
            [&](std::string_view item) { expect(item == text_for(next++, 400), "items stay in order"); },
            options);
        Map map;
        auto batch = map.batch(std::plus{}, options);
        shmem::rpc calls(shmem::team::world(), options);
        long rounds = 0;
        for (const auto& wait : waits(flag)) {
            next = 0;
            for (long i = 0; shmem::my_pe() == 0 && i < 40; ++i) {
                items.push(last_pe(), text_for(static_cast<std::size_t>(i), 400));
                for (long key = 4 * i; key < 4 * i + 4; ++key) {
                    batch.insert(key, 1);
                    map.visit(key, [](long& value) { ++value; });
                }
            }
            wait();
            CHECK((next == 0 || shmem::my_pe() == 0));
            items.finish();
            batch.finish();
            calls.finish();
            CHECK(next == (shmem::my_pe() == last_pe() ? 40 : 0));
            CHECK(map.at(159) == 2 * ++rounds);
            shmem::barrier();
        }
        shmem_long_atomic_set(flag, 0, shmem::my_pe());
        CHECK(map.size() == 160);
    }
}

TEST_CASE("a PE that waits for a lock holds up no push of its holder", "[limits]") {
    shmem::lock lock;
    long handled = 0;
    shmem::aggregator<long> items([&](long) { ++handled; }, {.buffer_size = 256});
    {
        const std::scoped_lock held(lock);
        for (int i = 0; i < 200 * shmem::n_pes(); ++i) {
            items.push(i % shmem::n_pes(), i);
        }
    }
    items.finish();
    CHECK(handled == 200L * shmem::n_pes());
}

TEST_CASE("an owner makes long replies no faster than they leave", "[limits]") {
    constexpr long requests = 200;
    static constexpr std::size_t length = 5000;
    for (const int columns : {0, 2}) {
        const shmem::aggregator_options options{.buffer_size = 4096, .columns = columns};
        const bool asks = shmem::my_pe() == last_pe();
        shmem::array<long> received(1);
        struct Tally {
            shmem::global_ptr<long> received;
            long made = 0;
            long most_ahead = 0;

            std::string reply() {
                most_ahead = std::max(most_ahead, ++made - received.atomic_load());
                return std::string(length, 'x'); // NOLINT(modernize-return-braced-init-list): two chars
            }
        };
        shmem::dist_object<Tally> tally(Tally{received.pointer_to(0)});
        const auto take = [&](std::string_view reply) { received[0] += reply.size() == length ? 1 : 0; };
        Map map;
        shmem::rpc calls(shmem::team::world(), options);
        shmem::aggregator<std::string> replies(take, options);
        shmem::aggregator<char> asked([&](char, int from) { replies.push(from, tally->reply()); }, options);
        long key = 0;
        while (map.owner(key) != 0) {
            ++key;
        }
        const std::array<std::function<void()>, 3> ways{
            [&] { asked.push(0, 0); },
            [&] { calls.call(0, [](Tally& own) { return own.reply(); }, tally).then(take); },
            [&] { map.visit(key, [](long, Tally& own) { return own.reply(); }, tally).then(take); }};
        for (const auto& ask : ways) {
            for (long i = 0; asks && i < requests; ++i) {
                ask();
            }
            calls.finish(asked, replies);
        }
        CHECK(received[0] == 3 * requests);
        CHECK(tally->most_ahead <= 32); // a few in the slots, and 16 visits that are being prefetched
    }
}

TEST_CASE("containers that others still hold cost a barrier nothing", "[limits]") {
    shmem::detail::retired_blocks& retired = shmem::detail::retired_blocks::instance();
    std::vector<shmem::array<long>> kept;
    for (long i = 0; i < 50; ++i) {
        shmem::array<long> one(size_of(shmem::team::world()), shmem::distribution::block(), i);
        if (shmem::my_pe() == 0) {
            kept.push_back(std::move(one));
        }
    }
    shmem::barrier();
    CHECK(retired.free_released() == 0);
    for (long i = 0; const shmem::array<long>& one : kept) {
        CHECK(one[one.size() - 1] == i++);
    }
    shmem_barrier_all();
    kept.clear();
    shmem_barrier_all();
    CHECK(retired.free_released() == (shmem::my_pe() == 0 ? 0 : 50));
}

TEST_CASE("what would be silently wrong throws", "[limits]") {
    const shmem::team world = shmem::team::world();
    Map map;
    Map other;
    for (long key = 0; key < 20L * shmem::n_pes(); ++key) {
        map.insert(key, key);
    }
    CHECK_THROWS_AS(map.update(0, [&](long&) { other.insert(1, 1); }), std::logic_error);
    shmem::barrier();
    const auto erase_in_loop = [&] {
        for (const auto [key, value] : map.local()) {
            map.erase(long{key});
            shmem::quiet();
        }
    };
    CHECK_THROWS_AS(erase_in_loop(), std::logic_error);

    auto batch = other.batch();
    other = Map();
    CHECK_THROWS_AS(batch.insert(1, 1), std::logic_error);

    shmem::rpc calls;
    CHECK_THROWS_AS(calls.call(next_pe(), [] { shmem::barrier(); }).get(), shmem::remote_error);
    CHECK_THROWS_AS(calls.call(next_pe(), [] { return shmem::reduce(shmem::team::world(), 1); }).get(),
                    shmem::remote_error);
    const auto size = [](std::string_view text) { return text.size(); };
    const char bytes[4] = {1, 0, 2, 3};
    CHECK_THROWS_AS(calls.call(next_pe(), size, bytes), std::invalid_argument);
    CHECK(calls.call(next_pe(), size, std::string_view(bytes, 4)).get() == 4);
    CHECK(calls.call(next_pe(), size, "abc").get() == 3);
    calls.finish();

    shmem::aggregator<int> items(world, [](int) {});
    bool was_refused = false;
    const auto on_another_thread = [&](const auto& act) {
        std::thread([&] {
            try {
                act();
            } catch (const std::logic_error&) {
                was_refused = true;
            }
        }).join();
    };
    on_another_thread([&] { items.push(0, 1); });
    CHECK(std::exchange(was_refused, false));

    if (!uses_default_thread_level()) {
        map.insert(-1 - shmem::my_pe(), 0);
        map.update(-1 - shmem::my_pe(), [&](long&) { on_another_thread([&] { map.contains(0); }); });
        CHECK(was_refused);
    }
}

} // namespace
} // namespace isoshmem::test
