// Lets visitors change copies of values that cannot be changed where they lie.
#pragma once

#include "../hash_table/shard.hpp"

namespace shmem::detail {

/// A long value stays open until flush, so that the visits of one buffer copy it once and not once each.
/// The shards must stay locked until then.
template <class Shard, class K, class V>
class open_values {
public:
    /// Gives `visit(value)`. If it throws, what it has changed is kept, as with a value that is visited in
    /// place.
    auto with(Shard& held, typename Shard::position at, std::uint64_t place, const view_t<K>& key,
              const auto& visit) {
        for (open_value& open : open_) {
            if (open.place == place && open.held == &held && held.find(open.key, place).index == at.index) {
                return visit(open.value);
            }
        }
        if (held.stored_at(at).size_bytes() >= long_value && open_.size() < most) {
            open_.push_back({&held, place, key, held.value_at(at)});
            return visit(open_.back().value);
        }
        V value = held.value_at(at);
        const auto visit_keeping_changes = [&] {
            try {
                return visit(value);
            } catch (...) {
                held.assign(at, value);
                throw;
            }
        };
        if constexpr (std::is_void_v<decltype(visit(value))>) {
            visit_keeping_changes();
            held.assign(at, value);
        } else {
            auto result = visit_keeping_changes();
            held.assign(at, value);
            return result;
        }
    }

    /// Stores the open values, and gives the number of those that there was no memory for.
    std::size_t flush() {
        std::size_t failures = 0;
        for (const open_value& open : open_) {
            try {
                open.held->assign(open.held->find(open.key, open.place), open.value);
            } catch (const out_of_memory&) {
                ++failures;
            }
        }
        open_.clear();
        return failures;
    }

private:
    static constexpr std::size_t long_value = 1024;
    static constexpr std::size_t most = 64;

    struct open_value {
        Shard* held;
        std::uint64_t place;
        view_t<K> key;
        V value;
    };

    std::vector<open_value> open_;
};

} // namespace shmem::detail
