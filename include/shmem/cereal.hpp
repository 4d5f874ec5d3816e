// Lets the types that cereal can serialize be keys, values, items and arguments. It needs cereal's headers.
//
//     struct page {
//         std::string title;
//         std::vector<std::string> links;
//         void serialize(auto& archive) { archive(title, links); }
//     };
//
// Include it before any container of such a type.
#pragma once

#include "core/concepts.hpp"
#include "detail/core/arithmetic.hpp"

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/deque.hpp>
#include <cereal/types/list.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/tuple.hpp>
#include <cereal/types/unordered_map.hpp>
#include <cereal/types/unordered_set.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include <istream>
#include <ostream>

namespace shmem {
namespace detail {

/// A stream on a string or a view, which std::stringstream would copy. Cereal moves only whole blocks.
class byte_stream final : std::streambuf, public std::iostream {
public:
    explicit byte_stream(std::string_view input = {}) : std::iostream(this), input_(input) {}

    std::string take_output() noexcept { return std::move(output_); }

private:
    std::streamsize xsputn(const char* bytes, std::streamsize count) override {
        output_.append(bytes, static_cast<std::size_t>(count));
        return count;
    }

    std::streamsize xsgetn(char* bytes, std::streamsize count) override {
        const std::size_t copied = input_.copy(bytes, static_cast<std::size_t>(count));
        input_.remove_prefix(copied);
        return static_cast<std::streamsize>(copied);
    }

    std::string_view input_;
    std::string output_;
};

template <class T>
concept cereal_serializable = cereal::traits::is_output_serializable<T, cereal::BinaryOutputArchive>::value &&
                              cereal::traits::is_input_serializable<T, cereal::BinaryInputArchive>::value;

std::string archived(const auto& value) {
    byte_stream stream;
    cereal::BinaryOutputArchive archive(stream);
    archive(value);
    return stream.take_output();
}

/// Stands in for an archive, and calls `visit(name, field)` with what a type's own function gives it.
template <class Visit>
class field_archive : public cereal::OutputArchive<field_archive<Visit>> {
public:
    explicit field_archive(const Visit& visit) : cereal::OutputArchive<field_archive>(this), visit_(visit) {}

    field_archive& operator()(const auto&... fields) {
        (show("", fields), ...);
        return *this;
    }
    field_archive& operator&(const auto& field) { return (*this)(field); }
    field_archive& operator<<(const auto& field) { return (*this)(field); }
    void saveBinary(const void*, std::streamsize) {}

private:
    void show(const char* name, const auto& field) {
        if constexpr (std::is_base_of_v<cereal::detail::NameValuePairCore,
                                        std::remove_cvref_t<decltype(field)>>) {
            show(field.name, field.value);
        } else if constexpr (requires { field.base_ptr; }) {
            visit_(name, *field.base_ptr);
        } else {
            visit_(name, field);
        }
    }

    const Visit& visit_;
};

/// A class of the program's, whose function takes any archive and no version number.
template <class T, class Archive>
concept shows_fields =
    std::is_class_v<T> && !requires { typename T::allocator_type; } &&
    !requires { typename T::element_type; } && !requires { typename elements_of<T>::type; } &&
    (cereal::traits::has_member_serialize<T, Archive>::value ||
     cereal::traits::has_member_save<T, Archive>::value ||
     cereal::traits::has_non_member_serialize<T, Archive>::value ||
     cereal::traits::has_non_member_save<T, Archive>::value);

template <class T, class Visit>
    requires shows_fields<T, field_archive<Visit>>
void show_fields(const T& value, const Visit& visit) {
    using Archive = field_archive<Visit>;
    Archive archive(visit);
    if constexpr (cereal::traits::has_member_serialize<T, Archive>::value) {
        cereal::access::member_serialize(archive, const_cast<T&>(value));
    } else if constexpr (cereal::traits::has_member_save<T, Archive>::value) {
        cereal::access::member_save(archive, value);
    } else if constexpr (requires { CEREAL_SAVE_FUNCTION_NAME(archive, value); }) {
        CEREAL_SAVE_FUNCTION_NAME(archive, value);
    } else {
        CEREAL_SERIALIZE_FUNCTION_NAME(archive, const_cast<T&>(value));
    }
}

/// Hashes a value field by field. Equal values can have different archives: an unordered container has its
/// elements in any order, and 0.0 equals -0.0.
struct field_hasher {
    std::size_t& sum;

    template <class T>
    void operator()(std::string_view, const T& value) const {
        if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, std::string>) {
            sum = mix(sum + std::hash<T>{}(value) + 1);
        } else if constexpr (shows_fields<T, field_archive<field_hasher>>) {
            show_fields(value, *this);
        } else if constexpr (requires {
                                 typename T::hasher;
                                 requires std::ranges::range<T>;
                             }) {
            for (const auto& element : value) {
                std::size_t own = 0;
                field_hasher{own}("", element);
                sum += own;
            }
        } else if constexpr (std::ranges::range<const T>) {
            for (const auto& element : value) {
                (*this)("", static_cast<const std::ranges::range_value_t<const T>&>(element));
            }
        } else if constexpr (requires {
                                 requires is_composite<T>;
                                 value.has_value();
                             }) {
            value ? (*this)("", *value) : void();
        } else if constexpr (is_composite<T>) {
            std::apply([&](const auto&... field) { ((*this)("", field), ...); }, value);
        } else if constexpr (requires { value.valueless_by_exception(); }) {
            std::visit([&](const auto& choice) { (*this)("", choice); }, value);
        } else {
            (*this)("", archived(value));
        }
    }
};

} // namespace detail

/// Serializes with cereal's binary archive.
template <detail::cereal_serializable T>
struct serializer<T> {
    /// The bytes of a value.
    static std::string save(const T& value) { return detail::archived(value); }

    /// The same for equal values, even if their bytes differ.
    static std::size_t hash(const T& value) {
        std::size_t sum = 0;
        detail::field_hasher{sum}("", value);
        return sum;
    }

    /// For saved files: calls `visit(name, field)` for each field that is serialized.
    template <class Visit>
        requires detail::shows_fields<T, detail::field_archive<Visit>>
    static void for_each_field(const T& value, const Visit& visit) {
        detail::show_fields(value, visit);
    }

    /// The value that they stand for. Throws cereal::Exception if they are too few.
    static T load(std::string_view bytes) {
        detail::byte_stream stream(bytes);
        cereal::BinaryInputArchive archive(stream);
        T value{};
        archive(value);
        return value;
    }
};

} // namespace shmem
