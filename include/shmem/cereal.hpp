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

#include "concepts.hpp"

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

} // namespace detail

/// Serializes with cereal's binary archive.
template <detail::cereal_serializable T>
struct serializer<T> {
    /// The bytes of a value.
    static std::string save(const T& value) {
        detail::byte_stream stream;
        cereal::BinaryOutputArchive archive(stream);
        archive(value);
        return stream.take_output();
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
