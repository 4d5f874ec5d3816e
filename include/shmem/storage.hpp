// Saves a container to one file, and loads it on any number of PEs.
#pragma once

#include "array.hpp"
#include "array2d.hpp"
#include "detail/files/loading.hpp"
#include "detail/files/saving.hpp"
#include "unordered_multimap.hpp"
#include "unordered_set.hpp"

namespace shmem {
namespace detail {

/// How a kind of container becomes records, and the reverse.
template <class Container>
struct records;

/// An array's record is an index, and the bytes of the elements from there on. `Self` reads and writes them.
template <class Self, class T>
struct element_records {
    static const team_block& block_of(const auto& array) { return access::block_of(array); }

    static void write(const auto& array, chunk_writer& out) {
        const std::size_t most = divide_up(chunk_writer::usual_size, sizeof(T));
        const auto [first, length] = share_of(array.size(), array.team(), array.team().my_pe());
        const auto room = room_for<T>(std::min(most, length));
        for (std::size_t done = 0; done < length; done += most) {
            const std::span<T> elements(room.get(), std::min(most, length - done));
            Self::transfer(array, first + done, elements,
                           [&](const auto& where, std::span<T> part) { array.get(where, part); });
            out.add<std::uint64_t>(first + done);
            out.add<std::vector<std::byte>>(std::as_bytes(elements));
            out.end_record();
        }
    }

    static void read(auto& array, saved_file& in) {
        in.read_own([&](chunk_reader& chunk) {
            const std::uint64_t first = chunk.take<std::uint64_t>();
            const std::span<const std::byte> bytes = chunk.take<std::vector<std::byte>>();
            const std::size_t count = bytes.size() / sizeof(T);
            chunk.require(bytes.size() % sizeof(T) == 0 && first <= array.size() &&
                          count <= array.size() - first);
            const auto elements = room_for<T>(count);
            std::memcpy(static_cast<void*>(elements.get()), bytes.data(), bytes.size());
            Self::transfer(array, first, {elements.get(), count},
                           [&](const auto& where, std::span<T> part) { array.put(where, part); });
            return count;
        });
        in.verdict(array.size());
    }

private:
    friend Self;
    element_records() = default;
};

template <class T>
struct records<array<T>> : element_records<records<array<T>>, T> {
    static contents held() { return contents::of<T>("array"); }
    static std::array<std::uint64_t, 2> extents(const array<T>& saved) { return {saved.size(), 0}; }

    static array<T> like(const array<T>& old, const saved_file& in) {
        in.require(bytes_for(in.header().extents[0], sizeof(T)) < in.header().file_size);
        return access::resized(old, in.header().extents[0]);
    }

    static void transfer(const array<T>&, std::size_t first, std::span<T> elements, const auto& move) {
        move(first, elements);
    }
};

template <class T>
struct records<array2d<T>> : element_records<records<array2d<T>>, T> {
    static contents held() { return contents::of<T>("array2d"); }
    static std::array<std::uint64_t, 2> extents(const array2d<T>& saved) {
        return {saved.rows(), saved.columns()};
    }

    static array2d<T> like(const array2d<T>& old, const saved_file& in) {
        const auto [rows, columns] = in.header().extents;
        in.require(bytes_for(bytes_for(rows, columns), sizeof(T)) < in.header().file_size);
        return access::resized(old, rows, columns);
    }

    static void transfer(const array2d<T>& array, std::size_t first, std::span<T> elements,
                         const auto& move) {
        for_each_region(array.columns(), first, elements, move);
    }
};

/// A hash table's record is a key and what goes with it. `Self` adds and takes one.
template <class Self, class Table>
struct key_records {
    static std::array<std::uint64_t, 2> extents(const Table& saved) {
        return {reduce(saved.team(), Self::table_in(saved).own_size()), 0};
    }
    static Table like(const Table& old, const saved_file&) {
        return Table(old.team(), Self::table_in(old).hash());
    }
    static auto& table_in(const Table& keys) { return access::table_of(keys); }
    static const team_block& block_of(const Table& keys) { return Self::table_in(keys).block(); }

    static void write(const Table& keys, chunk_writer& out) {
        Self::table_in(keys).for_each_own([&](const auto& key, const auto& value) {
            Self::add(key, value, out);
            out.end_record();
        });
    }

    static void read(Table& keys, saved_file& in) {
        std::exception_ptr shortage;
        {
            auto batch = keys.batch();
            in.read_own([&](chunk_reader& chunk) {
                Self::take(chunk, batch);
                return 1;
            });
            try {
                batch.finish();
            } catch (const out_of_memory&) {
                shortage = std::current_exception(); // thrown once the batch is gone
            }
        }
        if (shortage) {
            std::rethrow_exception(shortage);
        }
        in.verdict(in.header().extents[0]);
    }

private:
    friend Self;
    key_records() = default;
};

template <class K, class Hash>
struct records<unordered_set<K, Hash>>
    : key_records<records<unordered_set<K, Hash>>, unordered_set<K, Hash>> {
    static contents held() { return contents::of<K>("unordered_set"); }
    static void add(const view_t<K>& key, nothing, chunk_writer& out) { out.add<K>(key); }
    static void take(chunk_reader& in, auto& batch) { batch.insert(in.take<K>()); }
};

template <class K, class V, class Hash>
struct records<unordered_map<K, V, Hash>>
    : key_records<records<unordered_map<K, V, Hash>>, unordered_map<K, V, Hash>> {
    static contents held() { return contents::of<K, V>("unordered_map"); }

    static void add(const view_t<K>& key, const view_t<V>& value, chunk_writer& out) {
        out.add<K>(key);
        out.add<V>(value);
    }

    static void take(chunk_reader& in, auto& batch) {
        const view_t<K> key = in.take<K>();
        batch.insert(key, in.take<V>());
    }
};

template <class K, class V, class Hash>
struct records<unordered_multimap<K, V, Hash>>
    : key_records<records<unordered_multimap<K, V, Hash>>, unordered_multimap<K, V, Hash>> {
    static contents held() { return contents::of<K, V>("unordered_multimap"); }
    static auto& table_in(const unordered_multimap<K, V, Hash>& keys) {
        return access::table_of(access::lists_of(keys));
    }

    static void add(const view_t<K>& key, const auto& list, chunk_writer& out) {
        const typename value_list<V>::view values(list);
        out.add<K>(key);
        out.add<std::uint64_t>(values.size());
        for (const auto& value : values) {
            out.add<V>(value);
        }
    }

    static void take(chunk_reader& in, auto& batch) {
        const view_t<K> key = in.take<K>();
        for (std::uint64_t left = in.take<std::uint64_t>(); left != 0; --left) {
            batch.insert(key, in.take<V>());
        }
    }
};

} // namespace detail

/// An array, array2d, unordered_map, unordered_set or unordered_multimap.
template <class C>
concept savable = requires { detail::records<C>::held(); };

/// Collective, between barriers. Writes the container to one file, in a folder that all members share. The
/// file appears whole or not at all: until then, and after a failure, an earlier file of that name is intact.
/// Member 0's path counts. Throws file_error on all members.
template <savable C>
void save(const C& elements, const std::string& path) {
    using records = detail::records<C>;
    elements.team().barrier();
    detail::save_file(records::block_of(elements), path, records::held(), records::extents(elements),
                      [&](detail::chunk_writer& out) { records::write(elements, out); });
}

/// Collective, between barriers. Replaces the container's contents with those of a file that any number of
/// PEs saved. An array takes the file's extents, and keeps its distribution or tiling. Batches, views and
/// pointers into the old contents end. Throws file_error or out_of_memory on all members, and the container
/// is then unchanged.
template <savable C>
void load(C& elements, const std::string& path) {
    using records = detail::records<C>;
    detail::saved_file in(elements.team(), path, records::held());
    detail::replace_if_filled(elements, records::like(elements, in),
                              [&](C& fresh) { records::read(fresh, in); });
}

} // namespace shmem
