// How an item is laid out in a buffer.
#pragma once

#include "../../core/concepts.hpp"
#include "../core/arithmetic.hpp"

#include <cstring>
#include <memory>

namespace shmem::detail {

/// The value of a set's entry. It takes no room.
struct nothing {};

/// Fields follow each other at multiples of `Unit` bytes. This is the form of a transferable field.
template <class T, std::size_t Unit>
struct wire_field {
    static constexpr std::size_t bytes = std::is_same_v<T, nothing> ? 0 : sizeof(T);

    static constexpr std::size_t size(const T&) noexcept { return round_up(bytes, Unit); }

    static void write(std::byte*& out, const T& value) noexcept {
        std::memcpy(out, std::addressof(value), bytes);
        out += size(value);
    }

    static T read(const std::byte*& in) noexcept {
        T value;
        std::memcpy(static_cast<void*>(std::addressof(value)), in, bytes);
        in += round_up(bytes, Unit);
        return value;
    }

    /// Moves past a field that may be damaged. False if it does not end by `end`.
    static bool skip(const std::byte*& in, const std::byte* end) noexcept {
        const bool fits = static_cast<std::size_t>(end - in) >= round_up(bytes, Unit);
        in += fits ? round_up(bytes, Unit) : 0;
        return fits;
    }
};

/// A length, then the elements, which are read where they lie.
template <class T, std::size_t Unit>
    requires is_sequence<T>
struct wire_field<T, Unit> {
    using element = typename T::value_type;
    using length = wire_field<std::size_t, Unit>;

    static std::size_t size(view_t<T> elements) noexcept {
        return sizeof(std::size_t) + round_up(elements.size() * sizeof(element), Unit);
    }

    static void write(std::byte*& out, view_t<T> elements) noexcept {
        length::write(out, elements.size());
        if (!elements.empty()) {
            std::memcpy(out, elements.data(), elements.size() * sizeof(element));
        }
        out += round_up(elements.size() * sizeof(element), Unit);
    }

    static view_t<T> read(const std::byte*& in) noexcept {
        const std::size_t count = length::read(in);
        const view_t<T> elements(reinterpret_cast<const element*>(in), count);
        in += round_up(count * sizeof(element), Unit);
        return elements;
    }

    static bool skip(const std::byte*& in, const std::byte* end) noexcept {
        const std::byte* start = in;
        if (!length::skip(in, end)) {
            return false;
        }
        const std::size_t size = round_up(bytes_for(length::read(start), sizeof(element)), Unit);
        const bool fits = static_cast<std::size_t>(end - in) >= size;
        in += fits ? size : 0;
        return fits;
    }
};

/// A flag, and then the value if there is one.
template <class T, std::size_t Unit>
    requires(!transferable<std::optional<T>>)
struct wire_field<std::optional<T>, Unit> {
    using flag = wire_field<std::uint8_t, Unit>;
    using view = view_t<std::optional<T>>;

    static std::size_t size(const view& value) noexcept {
        return flag::size(0) + (value ? wire_field<T, Unit>::size(*value) : 0);
    }

    static void write(std::byte*& out, const view& value) noexcept {
        flag::write(out, value ? 1 : 0);
        if (value) {
            wire_field<T, Unit>::write(out, *value);
        }
    }

    static view read(const std::byte*& in) noexcept {
        return flag::read(in) != 0 ? view(wire_field<T, Unit>::read(in)) : view();
    }

    static bool skip(const std::byte*& in, const std::byte* end) noexcept {
        const std::byte* start = in;
        return flag::skip(in, end) && (flag::read(start) == 0 || wire_field<T, Unit>::skip(in, end));
    }
};

template <class View, std::size_t Unit, class... Fields>
struct wire_fields {
    static constexpr std::size_t size(const View& view) noexcept {
        return std::apply([](const auto&... field) { return (wire_field<Fields, Unit>::size(field) + ...); },
                          view);
    }

    static void write(std::byte*& out, const View& view) noexcept {
        std::apply([&](const auto&... field) { (wire_field<Fields, Unit>::write(out, field), ...); }, view);
    }

    // Braces evaluate from left to right.
    static View read(const std::byte*& in) noexcept { return View{wire_field<Fields, Unit>::read(in)...}; }

    static bool skip(const std::byte*& in, const std::byte* end) noexcept {
        return (wire_field<Fields, Unit>::skip(in, end) && ...);
    }
};

template <class A, class B, std::size_t Unit>
struct wire_field<std::pair<A, B>, Unit> : wire_fields<view_t<std::pair<A, B>>, Unit, A, B> {};

template <class... Fields, std::size_t Unit>
struct wire_field<std::tuple<Fields...>, Unit> : wire_fields<view_t<std::tuple<Fields...>>, Unit, Fields...> {
};

/// Items of a fixed size are packed with no padding. Others keep their sequences aligned.
template <class T>
inline constexpr std::size_t wire_unit = transferable<T> ? 1 : 8;

template <class T>
using wire = wire_field<T, wire_unit<T>>;

} // namespace shmem::detail
