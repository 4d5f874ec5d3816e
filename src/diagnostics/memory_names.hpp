// The names that the program, or a container, has given to ranges of symmetric memory. Thread-safe.
#pragma once

#include "diagnostics/call_site.hpp"
#include "heap/location.hpp"

#include <map>
#include <set>
#include <shared_mutex>
#include <unordered_map>

namespace isoshmem {

class Context;

/// A kind of object, and the stack from which one was made. No debug information is read until it is used.
class Name {
public:
    /// For the thread's current call.
    explicit Name(const char* kind);

    /// It stays valid when this is destroyed.
    const char* kind() const { return kind_; }

    CallSite site() const;

    /// Such as "shmem::array from main (ring.cpp:12)".
    static std::string describe(const char* kind, const CallSite& site);

private:
    const char* kind_;
    const void* call_;
    std::vector<const void*> stack_;
};

class MemoryNames {
public:
    /// It reads elements through `context`.
    explicit MemoryNames(Context& context) : context_(context) {}

    using Describe = void (*)(void* state, int pe, std::size_t position, const void* element, char* text,
                              std::size_t size);

    struct Elements {
        std::size_t count;
        std::size_t size;
        Describe describe;
        void* state;
    };

    /// Any ranges that it overlaps are removed.
    void add(const Name& name, int pe, Location start, Elements elements);
    void remove(const Name& name);

    struct Owner {
        const char* kind;
        CallSite site;
    };

    /// The offsets around a place that have the same owner, or like it none.
    struct Extent {
        std::optional<Owner> owner;
        std::uint64_t begin = 0;
        std::uint64_t end = UINT64_MAX;
    };

    Extent extent_at(int pe, Location at) const;

    /// Grows whenever an address may have come to mean something else. It orders nothing.
    static inline constinit std::atomic<std::uint64_t> changes = 0;

    /// Such as "element 7 of the shmem::array from main (ring.cpp:12)".
    std::optional<std::string> element_at(int pe, Location at) const;

private:
    using Key = std::tuple<int, Segment, std::uint64_t>;

    struct Range {
        const Name* name;
        Owner owner;
        Elements elements;
    };

    using Ranges = std::map<Key, Range>;

    Ranges::const_iterator find(int pe, Location at) const;
    Ranges::const_iterator erase(Ranges::const_iterator range);

    Context& context_;
    mutable std::shared_mutex mutex_;
    Ranges ranges_;
    std::unordered_map<const Name*, std::set<Key>> keys_;
};

} // namespace isoshmem
