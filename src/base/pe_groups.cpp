#include "base/pe_groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <vector>

namespace isoshmem {
namespace {

constexpr std::size_t most_groups = 24;
constexpr std::size_t most_runs = 16;

std::string list_of(const std::vector<std::size_t>& pes) {
    std::string text = pes.size() == 1 ? "PE " : "PEs ";
    for (std::size_t first = 0, runs = 0; first < pes.size(); ++runs) {
        if (runs == most_runs) {
            return fmt::format("{} and {} more", text, pes.size() - first);
        }
        std::size_t last = first;
        while (last + 1 < pes.size() && pes[last + 1] == pes[last] + 1) {
            ++last;
        }
        text += fmt::format("{}{}", first != 0 ? ", " : "", pes[first]);
        text += last != first ? fmt::format("-{}", pes[last]) : "";
        first = last + 1;
    }
    return text;
}

} // namespace

std::string group_alike(std::span<const std::string> text_by_pe) {
    std::vector<std::vector<std::size_t>> groups;
    std::unordered_map<std::string_view, std::size_t> group_of;
    for (std::size_t pe = 0; pe < text_by_pe.size(); ++pe) {
        const std::size_t group = group_of.try_emplace(text_by_pe[pe], groups.size()).first->second;
        groups.resize(group_of.size());
        groups[group].push_back(pe);
    }
    std::string lines;
    std::size_t shown = 0;
    for (const std::vector<std::size_t>& pes :
         std::span(groups).first(std::min(groups.size(), most_groups))) {
        lines += fmt::format("\n  {}: {}", list_of(pes), text_by_pe[pes.front()]);
        shown += pes.size();
    }
    return shown == text_by_pe.size()
               ? lines
               : fmt::format("{}\n  and {} more PEs", lines, text_by_pe.size() - shown);
}

} // namespace isoshmem
