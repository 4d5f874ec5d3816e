// Remote calls on the entries of a hash table.
#pragma once

#include "../../containers/sequence_ref.hpp"
#include "../core/access.hpp"
#include "../hash_table/key_operations.hpp"
#include "arguments.hpp"
#include "open_values.hpp"
#include "replies.hpp"

namespace shmem::detail {

template <class K, class V, class Hash>
struct key_calls<key_operations<K, V, Hash>> {
    using keys = key_operations<K, V, Hash>;

    template <bool inserts, class F, class... Args>
    static auto visit(const keys& map, const view_t<K>& key, F, Args&... args) {
        return send<visiting<inserts, bound<F, Args...>>, typename argument<Args>::sent...>(
            map, key, argument<Args>::send(args)...);
    }

    static future<std::optional<V>> find(const keys& map, const view_t<K>& key) {
        return send<finding>(map, key);
    }
    static future<bool> contains(const keys& map, const view_t<K>& key) { return send<testing>(map, key); }

private:
    using table = hash_table<K, V, Hash>;
    using shard = typename table::shard_type;
    using position = typename table::position;

    /// Where the search for a call's key has ended.
    struct lookup {
        shard& held;
        position at;
        std::uint64_t place;
        const view_t<K>& key;
    };

    struct finding {
        using result = std::optional<V>;

        result operator()(calls&, const std::byte*, lookup found) {
            return found.at.found ? result(found.held.value_at(found.at)) : std::nullopt;
        }
        std::size_t flush() noexcept { return 0; }
    };

    struct testing {
        using result = bool;

        bool operator()(calls&, const std::byte*, lookup found) { return found.at.found; }
        std::size_t flush() noexcept { return 0; }
    };

    template <class Function, class Value>
    static constexpr bool takes = requires {
        requires Function::template takes<Value&> || Function::template takes<const view_t<K>&, Value&> ||
                     Function::template takes<K, Value&>;
    };

    /// Gives the function the key too, if it takes one.
    template <class Function, class Value>
    static auto invoke(calls& here, const std::byte* in, const view_t<K>& key, Value& value) {
        if constexpr (Function::template takes<Value&>) {
            return Function::invoke(here, in, value);
        } else if constexpr (Function::template takes<const view_t<K>&, Value&>) {
            return Function::invoke(here, in, key, value);
        } else {
            return Function::invoke(here, in, copy_of<K>(key), value);
        }
    }

    template <bool inserts, class Function>
    struct visiting {
        static constexpr bool takes_sequence_ref =
            requires { requires is_sequence<V> && takes<Function, sequence_ref<V>>; };

        using value = std::conditional_t<takes_sequence_ref, sequence_ref<V>, V>;
        using returned = decltype(invoke<Function>(std::declval<calls&>(), nullptr, std::declval<view_t<K>>(),
                                                   std::declval<value&>()));
        static_assert(inserts || !is_future<returned>,
                      "The function of visit_if_exists cannot give a future.");
        using result = std::conditional_t<inserts || std::is_void_v<returned>, visit_result<returned>,
                                          std::optional<result_t<returned>>>;

        auto operator()(calls& here, const std::byte* in, lookup found) {
            if constexpr (inserts) {
                if (!found.at.found) {
                    found.at = found.held.insert(found.at, found.key, found.place, V());
                }
                return run(here, in, found);
            } else if constexpr (std::is_void_v<returned>) {
                return found.at.found ? run(here, in, found) : void();
            } else {
                return found.at.found ? result(run(here, in, found)) : result();
            }
        }

        std::size_t flush() { return open.flush(); }

        returned run(calls& here, const std::byte* in, const lookup& found) {
            const auto on = [&](value& visited) { return invoke<Function>(here, in, found.key, visited); };
            if constexpr (transferable<V>) {
                return on(found.held.stored_at(found.at).view());
            } else if constexpr (takes_sequence_ref) {
                sequence_ref<V> in_place(found.held.stored_at(found.at), found.held.directory());
                return on(in_place);
            } else {
                return open.with(found.held, found.at, found.place, found.key, on);
            }
        }

        open_values<shard, K, V> open;
    };

    /// Serves a run of calls as a batch is served: with its shards locked once, and its slots prefetched.
    template <class Operation>
    struct key_server {
        using result = typename Operation::result;

        struct payload {
            const std::byte* arguments; // first, for Clang 16, as in hash_table's placer
            [[no_unique_address]] reply_number<result> number;
        };

        calls& here;
        Operation operation{};

        static void serve(calls& here, arrivals& rest) {
            owner_side<table, payload, key_server> side(
                access::table_of(static_cast<keys&>(here.object(rest.first_word()))), {here});
            rest.take_run([&](arrivals::call call) {
                const auto number = unpack<reply_number<result>>(call.fields);
                view_t<K> key = unpack<K>(call.fields);
                side({std::move(key), {call.fields, number}}, call.from);
            });
            side.end_of_buffer();
        }

        void operator()(shard& held, position at, std::uint64_t place, const auto& item, int from) {
            reply<result>::answer(here, from, item.second.number, [&] {
                return operation(here, item.second.arguments, {held, at, place, item.first});
            });
        }

        /// A call with a future is always tried, since that tells its caller how it went.
        bool has_given_up() const noexcept {
            return std::is_same_v<result, no_reply> && here.failures() != 0;
        }

        void fail([[maybe_unused]] const auto& item, [[maybe_unused]] int from) {
            if constexpr (std::is_same_v<result, no_reply>) {
                ++here.failures();
            } else {
                reply<result>::answer(here, from, item.second.number, []() -> result_t<result> {
                    raise<out_of_memory>("shmem: there is no local memory to move a hash table.");
                });
            }
        }

        void flush() { here.failures() += operation.flush(); }
    };

    template <class Operation, class... Fields>
    static auto send(const keys& map, const view_t<K>& key, const view_t<Fields>&... fields) {
        const std::uint64_t id = object_index::id_of(map);
        return send_call<key_server<Operation>, typename Operation::result, std::uint64_t, K, Fields...>(
            calls::to(map.team(), map.owner(key)), id, key, fields...);
    }
};

} // namespace shmem::detail
