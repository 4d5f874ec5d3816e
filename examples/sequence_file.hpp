// Reads the bases of a FASTA or FASTQ file. FASTQ has four lines for each read.
#pragma once

#include "example.hpp"

#include <variant>

inline constexpr Characters is_base("ACGTUacgtu");
inline constexpr Characters is_ambiguous("RYKMSWBDHVNXrykmswbdhvnx-.*");

inline bool is_blank(std::string_view line) {
    return std::ranges::all_of(line, std::ref(is_space));
}

inline bool is_nucleotides(std::string_view line) {
    return std::ranges::all_of(line, [](char c) { return is_base(c) || is_ambiguous(c) || is_space(c); });
}

// Each reader takes the lines of this PE, and then those that follow for as long as `read` gives true.

class FastaReader {
public:
    explicit FastaReader(std::size_t overlap) : bases_left_(overlap) {}

    bool read(std::string_view line, bool is_own, const auto& visit) {
        if (line.starts_with('>')) {
            visit('>');
            return is_own;
        }
        if (line.starts_with(';')) {
            return true;
        }
        problem = is_own && !is_nucleotides(line) ? "expected nucleotide codes" : nullptr;
        for (const char c : line) {
            if (!is_space(c) && (is_own || bases_left_ != 0)) {
                bases_left_ -= is_own ? 0 : 1;
                visit(c);
            }
        }
        return is_own || bases_left_ != 0;
    }

    bool is_within_record() const { return false; }

    const char* problem = nullptr;

private:
    std::size_t bases_left_;
};

// A read belongs to the PE that has its first line.
class FastqReader {
public:
    // A line of qualities may start with @ too, but then the next but one does not start with +.
    FastqReader(const shmem::text_files& files, const shmem::text_line& first) {
        std::string starts;
        if (first.offset != 0) {
            files.for_each_line_from(first.file, first.offset, [&](std::string_view line) {
                starts += line.empty() ? ' ' : line.front();
                return starts.size() < 3 || starts.back() != '+' || starts[starts.size() - 3] != '@';
            });
            const bool is_found =
                starts.size() >= 3 && starts.back() == '+' && starts[starts.size() - 3] == '@';
            lines_to_skip_ = is_found ? starts.size() - 3 : SIZE_MAX;
        }
    }

    // It reads on to the next PE's first read, so that every line is checked by somebody.
    bool read(std::string_view line, bool is_own, const auto& visit) {
        if (lines_to_skip_ != 0) {
            --lines_to_skip_;
            return is_own;
        }
        if (next_ == Part::name) {
            if (is_blank(line)) {
                return true;
            }
            problem = !line.starts_with('@') ? "expected the @ of a read" : nullptr;
            is_own_read_ = is_own;
        } else if (next_ == Part::bases) {
            problem = !is_nucleotides(line) ? "expected nucleotide codes" : nullptr;
            length_ = line.size();
            visit('>');
            std::ranges::for_each(is_own_read_ ? line : "", visit);
        } else if (next_ == Part::plus) {
            problem = !line.starts_with('+') ? "expected the + of a read, which has four lines" : nullptr;
        } else {
            problem = line.size() != length_ ? "expected a quality for each base" : nullptr;
        }
        next_ = static_cast<Part>((static_cast<int>(next_) + 1) % 4);
        return is_own_read_ || next_ != Part::name;
    }

    bool is_within_record() const { return next_ != Part::name; }

    const char* problem = nullptr;

private:
    enum class Part { name, bases, plus, qualities };

    std::size_t lines_to_skip_ = 0;
    std::size_t length_ = 0;
    Part next_ = Part::name;
    bool is_own_read_ = true;
};

// Calls `visit` with each letter of the sequences in this PE's part, and with '>' between them. A sequence of
// FASTA runs on for `overlap` letters into the next PE's. Gives a complaint, if there is one.
std::string for_each_base(const shmem::text_files& files, std::size_t overlap, const auto& visit) {
    std::string complaint;
    std::optional<std::variant<FastaReader, FastqReader>> reader;
    shmem::text_line last{};
    const auto read = [&](const shmem::text_line& line, bool is_own) {
        return std::visit(
            [&](auto& one) {
                const bool goes_on = one.read(line, is_own, visit);
                complaint = one.problem != nullptr ? complaint_about(files, line, one.problem) : "";
                return goes_on && complaint.empty();
            },
            *reader);
    };
    const auto finish_file = [&] {
        if (reader && complaint.empty()) {
            files.for_each_line_from(last.file, last.end,
                                     [&](const shmem::text_line& line) { return read(line, false); });
            if (complaint.empty() &&
                std::visit([](const auto& one) { return one.is_within_record(); }, *reader)) {
                complaint = files.paths()[last.file] + ": the last read is truncated";
            }
        }
        visit('>');
    };
    const auto start_file = [&](const shmem::text_line& first) {
        reader.emplace(FastaReader(overlap));
        files.for_each_line_from(first.file, 0, [&](const shmem::text_line& line) {
            if (line.text.starts_with('@')) {
                reader.emplace(FastqReader(files, first));
            } else if (is_blank(line) || line.text.starts_with(';')) {
                return true;
            } else if (!line.text.starts_with('>')) {
                complaint =
                    complaint_about(files, line, "FASTA starts with a '>' header, and FASTQ with '@'");
            }
            return false;
        });
    };
    return complaint_from([&] {
        files.for_each_line([&](const shmem::text_line& line) {
            if (!reader || line.file != last.file) {
                finish_file();
                complaint.empty() ? start_file(line) : void();
            }
            last = line;
            return complaint.empty() && read(line, true);
        });
        finish_file();
        return complaint;
    });
}
