// A set that may answer yes wrongly, in a few bits for each key.
#pragma once

#include "aggregator.hpp"
#include "containers/hash.hpp"
#include "detail/arrays/bloom_shape.hpp"
#include "rma/global_ref.hpp"

#include <cstring>

namespace shmem {

/// All of a key's bits are on one member, so insert and contains take one round trip, without its help.
template <packable T, hash_for<T> Hash = hash<T>>
class bloom_filter {
public:
    /// The type of a key.
    using value_type = T;

    /// Collective. With up to `expected_keys` in all, other keys are found at about the rate given, which is
    /// from 1e-15 to below 1. Throws on all members alike.
    bloom_filter(const shmem::team& members, std::size_t expected_keys, double false_positive_rate = 0.01,
                 Hash hash = {})
        : hash_(std::move(hash)),
          // One member's arithmetic counts, in case another's CPU rounds differently.
          shape_(broadcast(
              members,
              detail::bloom_shape::for_rate(is_rate(false_positive_rate) ? false_positive_rate : 0.5), 0)),
          words_(words_for(expected_keys, members.n_pes())),
          block_(members,
                 {"shmem::bloom_filter",
                  detail::bytes_for(words_, sizeof(word)),
                  detail::cache_line,
                  {expected_keys, std::bit_cast<std::uint64_t>(false_positive_rate)}},
                 [&](std::byte* block) { std::memset(block, 0, words_ * sizeof(word)); }) {
        block_.validate([&] {
            if (!is_rate(false_positive_rate)) {
                detail::raise<std::invalid_argument>(
                    "shmem::bloom_filter: the false positive rate must be from 1e-15 to below 1.");
            }
        });
    }

    /// The same, on the world.
    explicit bloom_filter(std::size_t expected_keys, double false_positive_rate = 0.01)
        : bloom_filter(shmem::team::world(), expected_keys, false_positive_rate) {}

    /// The members, and the bits that they have in all.
    ///@{
    const shmem::team& team() const noexcept { return block_.members(); }
    std::size_t bit_count() const noexcept { return 64 * words_ * static_cast<std::size_t>(team().n_pes()); }
    ///@}

    /// This member's bits.
    std::span<const std::uint64_t> local() const { return {block_.mine<word>(), words_}; }

    /// True if the key is certainly new. Of members that insert a new key at once, more than one may be told
    /// so.
    bool insert(const view_t<T>& key) {
        return !has_all_bits(digest_of(key), [](word* old, word* target, word mask, int pe) {
            shmem_uint64_atomic_fetch_or_nbi(old, target, mask, pe);
        });
    }

    /// Never false for a key whose insert has returned.
    bool contains(const view_t<T>& key) const {
        return has_all_bits(digest_of(key), [](word* old, word* target, word, int pe) {
            shmem_uint64_atomic_fetch_nbi(old, target, pe);
        });
    }

    /// Collective. Inserts each member's keys through an aggregator, between two barriers.
    template <std::ranges::input_range Keys>
        requires std::convertible_to<std::ranges::range_reference_t<Keys>, view_t<T>>
    void insert_all(Keys&& keys) {
        aggregator<word> digests(team(), [this, mine = block_.mine<word>()](word digest) {
            for (int i = 0; i < shape_.probes; ++i) {
                const auto [index, mask] = probe_of(digest, i);
                mine[index] |= mask;
            }
        });
        for (const auto& key : keys) {
            const word digest = digest_of(key);
            digests.push(owner_of(digest), digest);
        }
        digests.finish();
    }

    /// Collective. Forgets every key, between two barriers.
    void clear() {
        team().barrier();
        std::fill_n(block_.mine<word>(), words_, 0);
        team().barrier();
    }

private:
    using word = std::uint64_t;

    struct probe {
        std::size_t index;
        word mask;
    };

    static bool is_rate(double rate) noexcept { return rate >= 1e-15 && rate < 1; }

    std::size_t words_for(std::size_t keys, int pes) const noexcept {
        // Members get unequal numbers of keys: allow for two standard deviations.
        const double share = static_cast<double>(keys) / pes;
        const double words = (share + 2 * std::sqrt(share)) * shape_.words_per_key;
        return static_cast<std::size_t>(std::min(words, static_cast<double>(detail::impossible_size))) + 1;
    }

    word digest_of(const view_t<T>& key) const { return detail::mix(hash_(key)); }

    int owner_of(word digest) const noexcept {
        return static_cast<int>(detail::multiply_high(digest, static_cast<word>(team().n_pes())));
    }

    probe probe_of(word digest, int number) const noexcept {
        const word place = detail::mix(digest + 0x9e3779b97f4a7c15 * static_cast<word>(number + 1));
        word choices = detail::mix(place);
        word mask = 0;
        for (int bit = 0; bit < shape_.bits; ++bit, choices >>= 6) {
            mask |= word{1} << (choices % 64);
        }
        return {detail::multiply_high(place, words_), mask};
    }

    /// `fetch` starts an atomic on each of the key's words. They travel together.
    bool has_all_bits(word digest, const auto& fetch) const {
        const int member = owner_of(digest);
        std::array<word, detail::bloom_shape::most_probes> masks{};
        std::array<word, detail::bloom_shape::most_probes> found{};
        for (std::size_t i = 0; i < static_cast<std::size_t>(shape_.probes); ++i) {
            const auto [index, mask] = probe_of(digest, static_cast<int>(i));
            masks[i] = mask;
            fetch(&found[i], block_.at<word>(member) + index, mask, block_.pe(member));
        }
        detail::quiet(block_.pe(member));
        word missing = 0;
        for (std::size_t i = 0; i < masks.size(); ++i) {
            missing |= masks[i] & ~found[i];
        }
        return missing == 0;
    }

    [[no_unique_address]] Hash hash_;
    detail::bloom_shape shape_;
    std::size_t words_; // on each member
    detail::team_block block_;
};

} // namespace shmem
