// Reads a graph's edges. A line has two vertex numbers, and perhaps a weight that is ignored. Spaces, tabs, a
// comma or a semicolon separate them, they may be in quotes, and # or % starts a comment.
#pragma once

#include "example.hpp"

using Vertex = std::uint64_t;
using Edge = std::pair<Vertex, Vertex>;

inline constexpr Characters is_field_separator(" \t,;\"");

inline bool is_weight(std::string_view text) {
    double weight = 0;
    return std::from_chars(text.begin(), text.end(), weight).ptr == text.end();
}

// Such a line would pass for a comment, and its edge be lost.
inline bool starts_with_spreadsheet_error(std::string_view line) {
    constexpr std::array<std::string_view, 7> errors{"#N/A",   "#VALUE!", "#REF!", "#DIV/0!",
                                                     "#NAME?", "#NUM!",   "#NULL!"};
    return std::ranges::find(errors, take_piece(line, is_field_separator)) != errors.end();
}

inline std::optional<Edge> parse_edge(std::string_view fields) {
    const char* const start = fields.begin();
    const auto from = to_number(take_piece(fields, is_field_separator));
    const auto to = to_number(take_piece(fields, is_field_separator));
    const bool has_empty_field =
        std::count_if(start, fields.begin(), [](char c) { return c == ',' || c == ';'; }) > 1;
    const bool rest_is_weight =
        is_weight(take_piece(fields, is_field_separator)) && take_piece(fields, is_field_separator).empty();
    return from && to && !has_empty_field && rest_is_weight ? std::optional(Edge(*from, *to)) : std::nullopt;
}

// Calls `visit(from, to)` for the edges in this PE's lines. Stops at a bad line, and gives a complaint about
// it.
std::string for_each_edge(const shmem::text_files& files, const auto& visit) {
    std::string complaint;
    files.for_each_line([&](const shmem::text_line& line) {
        const std::string_view fields = line.text.substr(0, line.text.find_first_of("#%"));
        if (const std::optional<Edge> edge = parse_edge(fields)) {
            visit(edge->first, edge->second);
        } else if (!std::ranges::all_of(fields, std::ref(is_field_separator)) ||
                   starts_with_spreadsheet_error(line)) {
            complaint = complaint_about(files, line, "expected two vertex numbers, or a # before a heading");
        }
        return complaint.empty();
    });
    return complaint;
}
