#include "diagnostics/memory_names.hpp"

#include "rma/operations.hpp"

#include <execinfo.h>

namespace isoshmem {
namespace {

// A profile outlives the objects in it. Never destroyed, since it may be written at exit.
const char* interned(const char* text) {
    static auto& all = *new std::set<std::string, std::less<>>;
    static constinit std::mutex mutex;
    const std::scoped_lock lock(mutex);
    return all.emplace(text).first->c_str();
}

} // namespace

Name::Name(const char* kind) : kind_(interned(kind)), call_(current_call.site) {
    std::array<void*, 24> frames{};
    stack_.assign(frames.begin(), frames.begin() + backtrace(frames.data(), frames.size()));
}

CallSite Name::site() const {
    return CallSite::within(call_, stack_);
}

std::string Name::describe(const char* kind, const CallSite& site) {
    SourcePlace place = site.place();
    place.operation.clear();
    return fmt::format("{:.100} from {}", kind, place.describe());
}

MemoryNames::Ranges::const_iterator MemoryNames::find(int pe, Location at) const {
    const auto after = ranges_.upper_bound({pe, at.segment, at.offset});
    if (after != ranges_.begin()) {
        const auto& [key, range] = *std::prev(after);
        if (const auto& [owner, segment, start] = key;
            owner == pe && segment == at.segment &&
            at.offset - start < range.elements.count * range.elements.size) {
            return std::prev(after);
        }
    }
    return ranges_.end();
}

MemoryNames::Ranges::const_iterator MemoryNames::erase(Ranges::const_iterator range) {
    keys_[range->second.name].erase(range->first);
    return ranges_.erase(range);
}

void MemoryNames::add(const Name& name, int pe, Location start, Elements elements) {
    const Owner owner{name.kind(), name.site()};
    const Key key{pe, start.segment, start.offset};
    const Key end{pe, start.segment, start.offset + elements.count * elements.size};
    const std::scoped_lock lock(mutex_);
    auto old = find(pe, start);
    for (old = old != ranges_.end() ? old : ranges_.lower_bound(key);
         old != ranges_.end() && old->first < end;) {
        old = erase(old);
    }
    ranges_.emplace(key, Range{&name, owner, elements});
    keys_[&name].insert(key);
    ++changes;
}

void MemoryNames::remove(const Name& name) {
    const std::scoped_lock lock(mutex_);
    if (const auto own = keys_.extract(&name)) {
        for (const Key& key : own.mapped()) {
            ranges_.erase(key);
        }
        ++changes;
    }
}

MemoryNames::Extent MemoryNames::extent_at(int pe, Location at) const {
    const std::shared_lock lock(mutex_);
    const auto is_here = [&](const Key& key) {
        return std::get<0>(key) == pe && std::get<1>(key) == at.segment;
    };
    const auto after = ranges_.upper_bound({pe, at.segment, at.offset});
    Extent extent;
    if (after != ranges_.end() && is_here(after->first)) {
        extent.end = std::get<2>(after->first);
    }
    if (after != ranges_.begin() && is_here(std::prev(after)->first)) {
        const auto& [key, range] = *std::prev(after);
        extent.begin = std::get<2>(key) + range.elements.count * range.elements.size;
        if (at.offset < extent.begin) {
            return {range.owner, std::get<2>(key), extent.begin};
        }
    }
    return extent;
}

std::optional<std::string> MemoryNames::element_at(int pe, Location at) const {
    const std::shared_lock lock(mutex_);
    const auto range = find(pe, at);
    if (range == ranges_.end()) {
        return std::nullopt;
    }
    const Elements& elements = range->second.elements;
    const std::uint64_t start = std::get<2>(range->first);
    std::array<char, 200> text{};
    if (elements.describe != nullptr) {
        const std::size_t position = (at.offset - start) / elements.size;
        std::vector<std::byte> copy(elements.size);
        get(context_, {pe, {at.segment, start + position * elements.size}, copy.data(), copy.size()},
            Mode::blocking);
        elements.describe(elements.state, pe, position, copy.data(), text.data(), text.size());
    }
    const Owner& owner = range->second.owner;
    return fmt::format("{}{}the {}", text.data(), text.front() != '\0' ? " of " : "",
                       Name::describe(owner.kind, owner.site));
}

} // namespace isoshmem
