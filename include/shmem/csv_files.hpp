// Reads the records of CSV files in parallel.
#pragma once

#include "text_files.hpp"

#include <span>

namespace shmem {

/// Cuts lines into fields. A field in double quotes may hold the delimiter, and a quote that is doubled.
/// Spaces and tabs around a field are dropped.
class csv_parser {
public:
    /// Nothing if a quote is not closed, or is inside a field that has none around it. The fields last until
    /// the next call.
    std::optional<std::span<const std::string_view>> split(std::string_view line, char delimiter = ',');

private:
    std::string text_;
    std::vector<std::string_view> fields_;
};

/// How CSV files are written.
struct csv_format {
    char delimiter = 0;      ///< 0 takes whichever of comma, semicolon and tab the first line has
    bool has_heading = true; ///< whether the first line of each file names the columns
};

/// A line of a CSV file. Its fields last for the call that is given it.
struct csv_record {
    text_line line;                           ///< for text_files::where
    std::span<const std::string_view> fields; ///< one for each column

    /// A field. The column is not checked.
    std::string_view operator[](std::size_t column) const noexcept { return fields[column]; }
};

/// Text files with one record on each line, and the same columns in all. Blank lines do not count.
class csv_files : public text_files {
public:
    /// Collective. Throws file_error on all members if the first line is no CSV, or its delimiter is not
    /// clear.
    explicit csv_files(text_files files, csv_format format = {});

    /// The names of the columns; empty with no heading.
    const std::vector<std::string>& heading() const noexcept { return heading_; }

    /// The number of the column with this name. Throws file_error if there is none, or more than one.
    std::size_t column(std::string_view name) const;

    /// As for_each_line. It also throws shmem::error, with the file and the line, for a record with too few
    /// or too many fields, a misplaced quote, a line break inside quotes, or a heading that differs from the
    /// first.
    template <std::invocable<const csv_record&> F>
    void for_each_record(F f) const {
        read_records(detail::until_false<csv_record>(f));
    }

private:
    void read_records(const std::function<bool(const csv_record&)>& visit) const;

    csv_format format_;
    std::size_t columns_ = 0;
    std::vector<std::string> heading_;
};

} // namespace shmem
