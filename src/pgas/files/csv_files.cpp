#include "pgas/files/loaded_library.hpp"

#include <csv.h>
#include <shmem/csv_files.hpp>
#include <shmem/detail/files/file.hpp>

namespace shmem {
namespace {

struct csv_library : detail::loaded_library {
    csv_library() : loaded_library(ISOSHMEM_LIBCSV_DIR, "libcsv.so.3") {}

    decltype(&csv_init) init = find("csv_init");
    decltype(&csv_set_delim) set_delimiter = find("csv_set_delim");
    decltype(&csv_parse) parse = find("csv_parse");
    decltype(&csv_fini) finish = find("csv_fini");
    decltype(&csv_free) free = find("csv_free");
};

constexpr const char* misplaced_quote =
    ": a quote is misplaced, or a field has a line break inside its quotes, which is not supported.";

bool is_blank(std::string_view line) {
    return line.find_first_not_of(' ') == std::string_view::npos;
}

/// Calls `visit` with the file's first line that is not blank, if it has one.
void visit_first_line(const text_files& files, std::size_t file, const auto& visit) {
    files.for_each_line_from(file, 0,
                             [&](const text_line& line) { return is_blank(line) || (visit(line), false); });
}

char delimiter_of(std::string_view line, const std::string& place) {
    std::string found;
    for (const char candidate : {',', ';', '\t'}) {
        csv_parser parser;
        if (const auto fields = parser.split(line, candidate); fields && fields->size() > 1) {
            found += candidate;
        }
    }
    if (found.size() > 1) {
        throw file_error(
            place +
            ": this line has more than one of comma, semicolon and tab. Name the delimiter in csv_format.");
    }
    return found.empty() ? ',' : found.front();
}

} // namespace

std::optional<std::span<const std::string_view>> csv_parser::split(std::string_view line, char delimiter) {
    static const csv_library libcsv;
    fields_.clear();
    text_.clear();
    text_.reserve(line.size()); // so that it does not move
    fields_.reserve(static_cast<std::size_t>(std::ranges::count(line, delimiter)) + 1);
    const auto add = [](void* field, std::size_t size, void* parser) {
        auto& self = *static_cast<csv_parser*>(parser);
        self.fields_.emplace_back(self.text_.data() + self.text_.size(), size);
        self.text_.append(size != 0 ? static_cast<const char*>(field) : "", size);
    };
    ::csv_parser parser{};
    libcsv.init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    libcsv.set_delimiter(&parser, static_cast<unsigned char>(delimiter));
    const bool is_valid =
        libcsv.parse(&parser, line.data(), line.size(), add, nullptr, this) == line.size() &&
        libcsv.finish(&parser, add, nullptr, this) == 0;
    libcsv.free(&parser);
    return is_valid ? std::optional(std::span<const std::string_view>(fields_)) : std::nullopt;
}

csv_files::csv_files(text_files files, csv_format format) : text_files(std::move(files)), format_(format) {
    std::string first;
    std::string place;
    detail::throw_first_failure(team(), detail::failure_of("shmem::csv_files", [&] {
                                    for (std::size_t file = 0;
                                         team().my_pe() == 0 && first.empty() && file < paths().size();
                                         ++file) {
                                        visit_first_line(*this, file, [&](const text_line& line) {
                                            first = line.text, place = where(line);
                                        });
                                    }
                                }));
    first = first_error(team(), first); // member 0's
    place = first_error(team(), place);
    format_.delimiter = format.delimiter != 0 ? format.delimiter : delimiter_of(first, place);
    csv_parser parser;
    const auto fields = parser.split(first, format_.delimiter);
    if (!fields) {
        throw file_error(place + misplaced_quote);
    }
    columns_ = fields->size();
    if (format.has_heading) {
        heading_.assign(fields->begin(), fields->end());
    }
}

std::size_t csv_files::column(std::string_view name) const {
    const auto count = std::ranges::count(heading_, name);
    if (count != 1) {
        std::string names;
        for (const std::string& one : heading_) {
            names += detail::message(names.empty() ? "" : ", ", one);
        }
        throw file_error(detail::message(paths().empty() ? "" : paths().front(), ": the heading has ", count,
                                         " columns called ", name, ": ", names));
    }
    return static_cast<std::size_t>(std::ranges::find(heading_, name) - heading_.begin());
}

void csv_files::read_records(const std::function<bool(const csv_record&)>& visit) const {
    csv_parser parser;
    std::size_t file = SIZE_MAX;
    std::uint64_t heading_offset = UINT64_MAX;
    for_each_line([&](const text_line& line) {
        if (is_blank(line)) {
            return true;
        }
        if (format_.has_heading && std::exchange(file, line.file) != line.file) {
            visit_first_line(*this, file, [&](const text_line& first) { heading_offset = first.offset; });
        }
        const auto fields = parser.split(line, format_.delimiter);
        if (!fields) {
            throw error(where(line) + misplaced_quote);
        }
        if (line.offset == heading_offset && !std::ranges::equal(*fields, heading_)) {
            throw error(where(line) + ": this heading differs from that of the first file.");
        }
        if (fields->size() != columns_) {
            throw error(detail::message(where(line), ": this record has ", fields->size(),
                                        " fields, and the first line has ", columns_, "."));
        }
        return line.offset == heading_offset || visit({line, *fields});
    });
}

} // namespace shmem
