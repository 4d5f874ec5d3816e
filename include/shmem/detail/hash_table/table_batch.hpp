// Operations on a hash table that travel through an aggregator, and that the owner carries out.
#pragma once

#include "../../aggregator.hpp"
#include "hash_table.hpp"

namespace shmem::detail {

/// Carries out items that are a key and a payload. It calls `act` with the key's shard, the result of the
/// search, the key's place, the item and its sender. For an item that there was no memory for, it calls
/// `act.fail(item, sender)`, and for every item while `act.has_given_up()`: finding out again and again that
/// there is no memory takes far longer than storing. Before it releases the shards, it calls `act.flush()`.
///
/// It locks each shard once for a whole buffer, and works a few items behind so that their slots can be
/// prefetched. Holding many locks cannot deadlock: everybody else holds one at a time.
template <class Table, class Payload, class Act>
class owner_side {
public:
    using item = view_t<std::pair<typename Table::key_type, Payload>>;

    owner_side(Table& table, Act act) : table_(table), act_(std::move(act)) {}

    void operator()(item arrived, int from) {
        if (act_.has_given_up()) [[unlikely]] {
            act_.fail(arrived, from);
            return;
        }
        const std::uint64_t place = table_.place_of(arrived.first);
        auto& held = shards_[Table::shard_of(place)];
        if (!held && !lock(Table::shard_of(place))) [[unlikely]] {
            act_.fail(arrived, from);
            return;
        }
        shard_type& locked = *held; // NOLINT(bugprone-unchecked-optional-access): lock has filled it
        locked.prefetch(place);
        pending& slot = delayed_[count_ % depth];
        if (count_++ >= depth) {
            carry_out(slot);
        }
        slot = {std::move(arrived), place, &locked, from};
    }

    [[gnu::noinline]] void end_of_buffer() {
        for (std::size_t i = count_ - std::min(count_, depth); i < count_; ++i) {
            carry_out(delayed_[i % depth]);
        }
        count_ = 0;
        act_.flush();
        for (auto& held : shards_) {
            held.reset();
        }
        turn_.reset();
    }

private:
    using shard_type = typename Table::shard_type;

    static constexpr std::size_t depth = 16;

    struct pending {
        item arrived;
        std::uint64_t place;
        shard_type* held;
        int from;
    };

    [[gnu::noinline]] bool lock(std::size_t number) {
        if (!turn_) {
            turn_.emplace(table_);
        }
        try {
            table_.lock_own(shards_[number], number).bring_table_home();
            return true;
        } catch (const out_of_memory&) {
            shards_[number].reset();
            return false;
        }
    }

    void carry_out(const pending& work) {
        try {
            act_(*work.held, work.held->find(work.arrived.first, work.place), work.place, work.arrived,
                 work.from);
        } catch (const out_of_memory&) {
            act_.fail(work.arrived, work.from);
        }
    }

    Table& table_;
    Act act_;
    std::optional<typename Table::turn> turn_;
    std::array<std::optional<shard_type>, shard_directory::shards> shards_;
    std::array<pending, depth> delayed_;
    std::size_t count_ = 0;
};

/// Sends keys with payloads to their owners. Construction and finish are collective.
template <class Table, class Payload>
class table_batch {
public:
    template <class Act>
    table_batch(Table& table, const aggregator_options& options, Act act)
        : table_(table), table_exists_(table.exists()),
          items_(table.members(),
                 handler<Act>{std::make_unique<owner_side<Table, Payload, counting<Act>>>(
                                  table, counting<Act>{std::move(act), failures_}),
                              table_exists_},
                 options) {}

    void push(const view_t<typename Table::key_type>& key, const view_t<Payload>& payload) {
        require_table();
        items_.push(table_.owner(key), {key, payload});
    }

    void poll() { items_.poll(); }

    /// `others` are aggregators that `act` pushes to.
    void finish(auto&... others) {
        require_table();
        shmem::finish(items_, others...);
        table_.report_shortage(std::exchange(failures_, 0), "left out some of a batch");
    }

private:
    template <class Act>
    struct counting : Act {
        std::size_t& failures;

        bool has_given_up() const noexcept { return failures != 0; }
        void fail(const auto&, int) noexcept { ++failures; }
        void flush() noexcept {}
    };

    template <class Act>
    struct handler {
        std::unique_ptr<owner_side<Table, Payload, counting<Act>>> side;
        std::shared_ptr<const bool> table_exists;

        void operator()(view_t<std::pair<typename Table::key_type, Payload>> item, int from) {
            require(*table_exists);
            (*side)(std::move(item), from);
        }
        void end_of_buffer() { side->end_of_buffer(); }
    };

    static void require(bool table_exists) {
        if (!table_exists) [[unlikely]] {
            raise<std::logic_error>("shmem: a batch was used after its hash table was destroyed, assigned to "
                                    "or loaded. Open a new batch.");
        }
    }
    void require_table() const { require(*table_exists_); }

    Table& table_;
    std::shared_ptr<const bool> table_exists_;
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
