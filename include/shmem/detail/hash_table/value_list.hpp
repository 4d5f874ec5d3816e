// How a multimap keeps the values of one key in one sequence that can grow in place.
#pragma once

#include "../types/encoding.hpp"

#include <iterator>

namespace shmem::detail {

/// Values that are packed one after another, as a range.
template <class V>
class packed_values : public std::ranges::view_interface<packed_values<V>> {
public:
    class iterator {
    public:
        using value_type = view_t<V>;
        using difference_type = std::ptrdiff_t;

        iterator() = default;
        explicit iterator(const std::byte* at) noexcept : at_(at) {}

        view_t<V> operator*() const {
            const std::byte* in = at_;
            return unpack<V>(in);
        }

        iterator& operator++() noexcept {
            field<V>::read(at_);
            return *this;
        }

        iterator operator++(int) noexcept { return std::exchange(*this, ++iterator(*this)); }
        bool operator==(const iterator&) const = default;

    private:
        const std::byte* at_ = nullptr;
    };

    packed_values() = default;

    explicit packed_values(std::span<const std::byte> bytes) noexcept : bytes_(bytes) {}

    iterator begin() const noexcept { return iterator(bytes_.data()); }
    iterator end() const noexcept { return iterator(bytes_.data() + bytes_.size()); }

    /// It counts them.
    std::size_t size() const noexcept {
        std::size_t count = 0;
        for (iterator next = begin(); next != end(); ++next) {
            ++count;
        }
        return count;
    }

private:
    std::span<const std::byte> bytes_;
};

/// `type` is the sequence, and `view` the range of values that it shows.
template <class V>
struct value_list {
    using type = std::vector<std::byte>;
    using view = packed_values<V>;

    static type of(const view_t<V>& value) {
        type bytes;
        pack<V>(bytes, value);
        return bytes;
    }

    static std::vector<V> values_in(const type& list) {
        std::vector<V> values;
        for (view_t<V> value : view(list)) {
            values.push_back(copy_of<V>(std::move(value)));
        }
        return values;
    }
};

template <class V>
    requires is_sequence<std::vector<V>>
struct value_list<V> {
    using type = std::vector<V>;
    using view = std::span<const V>;

    static view of(const V& value) noexcept { return {std::addressof(value), 1}; }
    static type values_in(type list) noexcept { return list; }
};

} // namespace shmem::detail

template <class V>
inline constexpr bool std::ranges::enable_borrowed_range<shmem::detail::packed_values<V>> = true;
template <class V>
inline constexpr bool std::ranges::disable_sized_range<shmem::detail::packed_values<V>> = true;
