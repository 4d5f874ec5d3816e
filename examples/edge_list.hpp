// Reads a graph's edges from the files that the field uses.
//
// An edge list, as SNAP, KONECT and NetworkX write it, or CSV: a line has two vertex numbers, and perhaps a
// weight and a time or a dictionary, which are ignored. White space, or else commas or semicolons, separate
// them, and # or % starts a comment. The first line may be a heading, which has to name the ends if there are
// more than two columns.
//
// Matrix Market, in coordinate format. If the matrix is not square, its rows and columns are different
// vertices, and the columns are numbered on from the last row. The same goes for KONECT's bipartite graphs.
#pragma once

#include "example.hpp"

#include <shmem/collectives/collectives.hpp>
#include <shmem/csv_files.hpp>

#include <map>

using Vertex = std::uint64_t;
using Edge = std::pair<Vertex, Vertex>;
using Fields = std::span<const std::string_view>;

inline std::string lower_case(std::string_view text) {
    std::string lower(text);
    std::ranges::transform(lower, lower.begin(),
                           [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    return lower;
}

inline bool is_real(std::string_view text) {
    double real = 0;
    text.remove_prefix(text.starts_with('+') ? 1 : 0);
    return std::from_chars(text.begin(), text.end(), real).ptr == text.end();
}

// What a file's first lines say about the others.
class EdgeFormat {
public:
    EdgeFormat(const shmem::text_files& files, std::size_t file) {
        files.for_each_line_from(file, 0, [&](const shmem::text_line& line) {
            const bool goes_on = read_preamble(line);
            complaint = problem_ != nullptr ? complaint_about(files, line, problem_) : "";
            return goes_on && complaint.empty();
        });
    }

    // Whether the line should be an edge. A spreadsheet's error value would pass for a comment, and its edge
    // be lost.
    bool has_edge(const shmem::text_line& line) const {
        constexpr std::array errors{"#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"};
        return line.offset >= start_ && (!is_comment(line) || std::ranges::any_of(errors, [&](auto error) {
                   return line.text.starts_with(error);
               }));
    }

    std::optional<Edge> parse(std::string_view line) {
        const Fields fields = split(columns_ != 0 ? line : line.substr(0, line.find_first_of("#%{")));
        if (columns_ != 0 ? fields.size() != columns_
                          : fields.size() < 2 || fields.size() > 4 || !std::ranges::all_of(fields, is_real)) {
            return std::nullopt;
        }
        const auto from = to_number(fields[ends_.first]);
        const auto to = to_number(fields[ends_.second]);
        if (!from || !to || (size_ && (*from - 1 >= size_->first || *to - 1 >= size_->second))) {
            return std::nullopt;
        }
        return Edge(*from, *to + (size_ && is_bipartite_ ? size_->first : 0));
    }

    std::string complaint;
    std::optional<std::uint64_t> entries; // as many as the file says that it has

private:
    // A spreadsheet saves a blank row as its separators.
    static bool is_comment(std::string_view line) {
        const bool is_blank_row = line.find_first_not_of(",;") == std::string_view::npos;
        const std::string_view first = take_piece(line, is_space);
        return is_blank_row || first.empty() || first.starts_with('#') || first.starts_with('%');
    }

    // The first separator in a line is its only kind, so that 1<TAB>2,000 has a field that is no number.
    Fields split(std::string_view line) {
        constexpr Characters ends_field(" \t,;");
        words_.clear();
        std::string_view rest = line;
        take_piece(rest, ends_field);
        rest = line.starts_with(',') || line.starts_with(';') ? line : take_piece(rest, is_space);
        if (rest.starts_with(',') || rest.starts_with(';')) {
            const Fields fields = csv_.split(line, rest.front()).value_or(Fields());
            // In 1,2 0.5 a weight follows the pair. In 1,000 2 the comma may as well group digits.
            std::string_view second = fields.size() == 2 && columns_ == 0 ? fields[1] : "";
            if (const std::size_t digits = take_piece(second, is_space).size();
                second.empty() || (digits == 3 && fields[0].size() <= 3)) {
                return fields;
            }
            words_.assign(1, fields[0]);
            line = fields[1];
        }
        for (std::string_view word; !(word = take_piece(line, is_space)).empty();) {
            words_.push_back(word.size() > 1 && word.front() == '"' && word.back() == '"'
                                 ? word.substr(1, word.size() - 2)
                                 : word);
        }
        return words_;
    }

    // Returns whether the next line may be a part of the preamble too.
    bool read_preamble(const shmem::text_line& line) {
        const std::string text = lower_case(line.text);
        if (text.starts_with("%%matrixmarket")) {
            is_matrix_ = true;
            problem_ = text.find("coordinate") == std::string::npos
                           ? "a graph needs Matrix Market's coordinate format"
                           : nullptr;
        } else if (text.starts_with("% bip ")) {
            is_bipartite_ = true;
        } else if (is_bipartite_ && !size_ && text.starts_with('%')) {
            if (const auto numbers = three_numbers(text.substr(1))) { // edges, and the vertices of each side
                size_ = {(*numbers)[1], (*numbers)[2]};
            }
        } else if (!is_comment(text)) {
            read_first_record(text, line.end);
            return false;
        }
        return true;
    }

    void read_first_record(const std::string& text, std::uint64_t end) {
        if (is_matrix_) {
            const auto [rows, columns, count] = three_numbers(text).value_or(std::array<Vertex, 3>{});
            size_ = {rows, columns};
            is_bipartite_ = rows != columns;
            entries = count;
            start_ = end;
            problem_ =
                !three_numbers(text) ? "expected the rows, columns and entries of the matrix" : nullptr;
        } else if (is_bipartite_ && !size_) {
            problem_ = "a bipartite graph needs the comment with its sizes before this line";
        } else if (const Fields names = split_heading(text);
                   names.size() >= 2 &&
                   std::ranges::none_of(names, [](auto name) { return !name.empty() && is_real(name); })) {
            read_heading(names);
            start_ = end;
        }
    }

    // A name may have spaces.
    Fields split_heading(std::string_view text) {
        const std::size_t at = text.find_first_of(",;\t");
        return at != std::string_view::npos ? csv_.split(text, text[at]).value_or(Fields()) : split(text);
    }

    void read_heading(Fields names) {
        const auto column = [&](std::initializer_list<std::string_view> known) {
            return static_cast<std::size_t>(std::ranges::find_first_of(names, known) - names.begin());
        };
        columns_ = names.size();
        if (const std::pair named(column({"source", "src", "from", "node1", "node_1"}),
                                  column({"target", "dst", "to", "node2", "node_2"}));
            named.first < columns_ && named.second < columns_) {
            ends_ = named;
        } else if (columns_ != 2 && (columns_ != 3 || names[2] != "weight")) {
            problem_ = "expected a heading with columns called source and target";
        }
    }

    std::optional<std::array<Vertex, 3>> three_numbers(std::string_view text) {
        const Fields fields = split(text);
        if (fields.size() != 3 ||
            !std::ranges::all_of(fields, [](auto field) { return to_number(field).has_value(); })) {
            return std::nullopt;
        }
        return std::array{to_number(fields[0]).value_or(0), to_number(fields[1]).value_or(0),
                          to_number(fields[2]).value_or(0)};
    }

    shmem::csv_parser csv_;
    std::vector<std::string_view> words_;
    const char* problem_ = nullptr;
    std::uint64_t start_ = 0; // of the edges
    std::size_t columns_ = 0; // of a heading
    std::pair<std::size_t, std::size_t> ends_{0, 1};
    std::optional<std::pair<Vertex, Vertex>> size_;
    bool is_matrix_ = false;
    bool is_bipartite_ = false;
};

class EdgeReader {
public:
    explicit EdgeReader(const shmem::text_files& files) : files_(files), missing_(files.paths().size()) {}

    // Calls `visit(from, to)` for the edges in this PE's lines, up to a bad one.
    void for_each_edge(const auto& visit) {
        std::map<std::size_t, EdgeFormat> formats;
        const auto read = [&](const shmem::text_line& line) {
            EdgeFormat& format = formats.try_emplace(line.file, files_, line.file).first->second;
            complaint_ = format.complaint;
            missing_[line.file] += line.offset == 0 ? format.entries.value_or(0) : 0;
            if (complaint_.empty() && format.has_edge(line)) {
                if (const std::optional<Edge> edge = format.parse(line)) {
                    visit(edge->first, edge->second);
                    missing_[line.file] -= format.entries ? 1 : 0;
                } else {
                    complaint_ = complaint_about(files_, line, "expected two vertex numbers");
                }
            }
            return complaint_.empty();
        };
        complaint_ = complaint_from([&] { return files_.for_each_line(read), complaint_; });
    }

    // Collective, and for when no batch is open. Throws BadInput if any PE has found fault.
    void agree() {
        agree_on(complaint_);
        shmem::reduce(files_.team(), missing_);
        for (std::size_t file = 0; file < missing_.size(); ++file) {
            if (missing_[file] != 0) {
                throw BadInput(files_.paths()[file] + ": the matrix has more or fewer entries than it says");
            }
        }
    }

private:
    const shmem::text_files& files_;
    std::string complaint_;
    std::vector<std::uint64_t> missing_; // by file; it wraps around
};
