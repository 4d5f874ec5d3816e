// What the C++ examples share: a file that all PEs read at once, and errors that they report as one.
#pragma once

#include <shmem/collectives.hpp>
#include <shmem/runtime.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <cstdio>
#include <system_error>

// Thrown on all PEs at once.
struct BadInput : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Collective. If any PE has a complaint, all throw the first.
inline void agree_on(const std::string& complaint) {
    const shmem::team world = shmem::team::world();
    const int first =
        shmem::reduce(world, complaint.empty() ? world.n_pes() : world.my_pe(), std::ranges::min);
    if (first != world.n_pes()) {
        const std::vector<char> text = shmem::collect(world, first == world.my_pe() ? complaint : "");
        throw BadInput({text.begin(), text.end()});
    }
}

// Runs an example on all PEs, and prints once what is wrong with its input. Any other exception ends the job.
inline int run_example(int argc, char** argv, void (*example)(std::span<char*> arguments)) {
    const shmem::runtime runtime;
    try {
        example(std::span(argv, static_cast<std::size_t>(argc)).subspan(1));
        agree_on(std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? "" : "cannot write the output");
        return 0;
    } catch (const BadInput& error) {
        if (shmem::my_pe() == 0) {
            std::fprintf(stderr, "%s\n", error.what());
        }
        shmem::barrier();
        return 1;
    }
}

inline std::optional<std::uint64_t> to_number(std::string_view text) {
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// A set of characters that is quick to ask.
class Characters {
public:
    explicit constexpr Characters(std::string_view members) {
        for (const char c : members) {
            has_[static_cast<unsigned char>(c)] = true;
        }
    }

    constexpr bool operator()(char c) const { return has_[static_cast<unsigned char>(c)]; }

private:
    std::array<bool, 256> has_{};
};

inline constexpr Characters is_space(" \t\n\v\f\r");
inline constexpr Characters is_line_end("\n\r");

// Takes the next piece off the front of `text`, passing over separators. It is empty at the end.
inline std::string_view take_piece(std::string_view& text, const Characters& is_separator) {
    const char* const start = std::ranges::find_if_not(text, std::ref(is_separator));
    const char* const end = std::find_if(start, text.end(), std::ref(is_separator));
    text = {end, text.end()};
    return {start, end};
}

// Every PE maps the whole file, and the system reads only the pages that it touches.
class TextFile {
public:
    // Collective.
    explicit TextFile(std::string path) : path_(std::move(path)) {
        const std::string failure = map();
        agree_on(failure.empty() ? "" : path_ + ": " + failure);
        if (text_.starts_with("\xEF\xBB\xBF")) {
            text_.remove_prefix(3); // a byte-order mark
        } else if (text_.starts_with("\xFF\xFE") || text_.starts_with("\xFE\xFF")) {
            throw BadInput(path_ + ": this is UTF-16. Convert it with iconv -f UTF-16 -t UTF-8.");
        } else if (text_.starts_with("\x1F\x8B")) {
            throw BadInput(path_ + ": this is compressed. Unpack it with gunzip.");
        }
    }

    std::string_view text() const { return text_; }

    // This PE's equal share, with both ends moved on to a separator so that no piece is cut in two.
    std::string_view my_part(const Characters& is_separator) const {
        const auto start_of = [&](int pe) {
            const auto pes = static_cast<std::size_t>(shmem::n_pes());
            const char* const even = text_.begin() + text_.size() * static_cast<std::size_t>(pe) / pes;
            return pe == 0 ? even : std::find_if(even, text_.end(), std::ref(is_separator));
        };
        return {start_of(shmem::my_pe()), start_of(shmem::my_pe() + 1)};
    }

    // "FILE:LINE: what: the line", for a line of text().
    std::string complaint_about(std::string_view line, const std::string& what) const {
        const std::string_view before(text_.begin(), line.begin());
        const auto number = 1 + std::max(std::ranges::count(before, '\n'), std::ranges::count(before, '\r'));
        return path_ + ":" + std::to_string(number) + ": " + what + ": " + std::string(line.substr(0, 80));
    }

private:
    // What went wrong, if anything.
    std::string map() {
        const int descriptor = open(path_.c_str(), O_RDONLY | O_NONBLOCK);
        struct stat status{};
        std::string failure;
        if (descriptor < 0 || fstat(descriptor, &status) != 0) {
            failure = std::generic_category().message(errno);
        } else if (!S_ISREG(status.st_mode)) {
            failure = "not a regular file, so PEs cannot read parts of it";
        } else if (const auto size = static_cast<std::size_t>(status.st_size); size != 0) {
            if (void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
                start != MAP_FAILED) {
                mapping_.reset(start, [size](void* mapped) { munmap(mapped, size); });
                text_ = {static_cast<const char*>(start), size};
            } else {
                failure = std::generic_category().message(errno);
            }
        }
        if (descriptor >= 0) {
            close(descriptor);
        }
        return failure;
    }

    std::string path_;
    std::shared_ptr<void> mapping_;
    std::string_view text_;
};
