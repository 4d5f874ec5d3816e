// Operations on a hash table that travel through an aggregator, and that the owner carries out.
#pragma once

#include "../aggregator.hpp"
#include "hash_table.hpp"

namespace shmem::detail {

/// The handler for items that are a key and a payload. It calls `act` with the key's shard, the result of
/// the search, the key's place, the item and its sender.
///
/// It locks each shard once for a whole buffer, and works a few items behind so that their slots can be
/// prefetched. Holding many locks cannot deadlock: everybody else holds one at a time.
template <class Table, class Payload, class Act>
class owner_side {
public:
    using item = std::pair<typename Table::key_type, Payload>;

    /// Counts in `failures` the items for which there was no memory.
    owner_side(Table& table, std::size_t& failures, Act act)
        : table_(table), failures_(failures), act_(std::move(act)), work_(std::make_unique<workspace>()) {}

    void operator()(const view_t<item>& arrived, int from) {
        workspace& work = *work_;
        const std::uint64_t place = table_.place_of(arrived.first);
        auto& held = work.shards[Table::shard_of(place)];
        if (!held && !lock(Table::shard_of(place))) [[unlikely]] {
            ++failures_;
            return;
        }
        held->prefetch(place); // NOLINT(bugprone-unchecked-optional-access): lock has filled it
        pending& slot = work.delayed[work.count % depth];
        if (work.count++ >= depth) {
            carry_out(slot);
        }
        slot = {arrived, place, &*held, from}; // NOLINT(bugprone-unchecked-optional-access): likewise
    }

    void end_of_buffer() {
        workspace& work = *work_;
        for (std::size_t i = work.count - std::min(work.count, depth); i < work.count; ++i) {
            carry_out(work.delayed[i % depth]);
        }
        work.count = 0;
        for (auto& held : work.shards) {
            held.reset();
        }
        work.turn.reset();
    }

private:
    using shard_type = typename Table::shard_type;

    static constexpr std::size_t depth = 16;

    struct pending {
        view_t<item> arrived;
        std::uint64_t place;
        shard_type* held;
        int from;
    };

    struct workspace {
        std::optional<typename Table::turn> turn;
        std::array<std::optional<shard_type>, shard_directory::shards> shards;
        std::array<pending, depth> delayed;
        std::size_t count = 0;
    };

    [[gnu::noinline]] bool lock(std::size_t number) {
        if (!work_->turn) {
            work_->turn.emplace(table_);
        }
        try {
            table_.lock_own(work_->shards[number], number).bring_table_home();
            return true;
        } catch (const out_of_memory&) {
            work_->shards[number].reset();
            return false;
        }
    }

    void carry_out(const pending& work) {
        try {
            act_(*work.held, work.held->find(work.arrived.first, work.place), work.place, work.arrived,
                 work.from);
        } catch (const out_of_memory&) {
            ++failures_;
        }
    }

    Table& table_;
    std::size_t& failures_;
    Act act_;
    std::unique_ptr<workspace> work_;
};

/// Sends keys with payloads to their owners. Construction and finish are collective.
template <class Table, class Payload>
class table_batch {
public:
    template <class Act>
    table_batch(Table& table, const aggregator_options& options, Act act)
        : table_(table), items_(table.members(),
                                owner_side<Table, Payload, Act>(table, failures_, std::move(act)), options) {}

    void push(const view_t<typename Table::key_type>& key, const view_t<Payload>& payload) {
        items_.push(table_.owner(key), {key, payload});
    }

    void poll() { items_.poll(); }

    /// `others` are aggregators that `act` pushes to.
    void finish(auto&... others) {
        shmem::finish(items_, others...);
        table_.report_shortage(std::exchange(failures_, 0), "left out some of a batch");
    }

private:
    Table& table_;
    std::size_t failures_ = 0;
    aggregator<std::pair<typename Table::key_type, Payload>> items_;
};

template <class R, class K>
concept key_range =
    std::ranges::input_range<R> && std::convertible_to<std::ranges::range_reference_t<R>, view_t<K>>;

/// Collective. Looks up each member's keys, and gives a result for each: `convert` of its value if it is
/// there, and otherwise Result().
template <class Result, class Table>
std::vector<Result> find_all(Table& table, auto&& keys, const auto& convert) {
    using reply = std::pair<std::size_t, typename Table::mapped_type>;
    std::vector<Result> results;
    aggregator<reply> replies(
        table.members(), [&](const view_t<reply>& found) { results[found.first] = convert(found.second); });
    table_batch<Table, std::size_t> requests(
        table, {}, [&](auto& held, auto at, std::uint64_t, const auto& request, int from) {
            if (at.found) {
                replies.push(from, {request.second, held.value_at(at)});
            }
        });
    for (const auto& key : keys) {
        results.emplace_back();
        requests.push(key, results.size() - 1);
    }
    requests.finish(replies);
    return results;
}

/// Collective. Erases each member's keys.
template <class Table>
void erase_all(Table& table, auto&& keys) {
    table_batch<Table, nothing> requests(table, {}, [](auto& held, auto at, std::uint64_t, const auto&, int) {
        if (at.found) {
            held.erase(at);
        }
    });
    for (const auto& key : keys) {
        requests.push(key, {});
    }
    requests.finish();
}

} // namespace shmem::detail
