// What the C++ examples share: errors that they report as one, and the parsing of words and numbers.
#pragma once

#include <shmem/runtime.hpp>
#include <shmem/text_files.hpp>

#include <charconv>
#include <cstdio>

// Thrown on all PEs at once.
struct BadInput : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Collective. If any PE has a complaint, all throw the first.
inline void agree_on(const std::string& complaint) {
    if (const std::string first = shmem::first_error(shmem::team::world(), complaint); !first.empty()) {
        throw BadInput(first);
    }
}

// "FILE:LINE: what: the line".
inline std::string complaint_about(const shmem::text_files& files, const shmem::text_line& line,
                                   const std::string& what) {
    return files.where(line) + ": " + what + ": " + std::string(line.text.substr(0, 80));
}

// Runs `read`, and gives the message if a file fails it.
inline std::string complaint_from(const auto& read) {
    try {
        return read();
    } catch (const shmem::error& error) {
        return error.what();
    }
}

// Runs an example on all PEs, and prints once what is wrong with its input. Any other exception ends the job.
inline int run_example(int argc, char** argv, void (*example)(std::span<char*> arguments)) {
    const shmem::runtime runtime;
    const auto report = [](const std::exception& error) {
        if (shmem::my_pe() == 0) {
            std::fprintf(stderr, "%s\n", error.what());
        }
        shmem::barrier();
        return 1;
    };
    try {
        example(std::span(argv, static_cast<std::size_t>(argc)).subspan(1));
        agree_on(std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? "" : "cannot write the output");
        return 0;
    } catch (const BadInput& error) {
        return report(error);
    } catch (const shmem::file_error& error) {
        return report(error);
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

// Takes the next piece off the front of `text`, passing over separators. It is empty at the end.
inline std::string_view take_piece(std::string_view& text, const Characters& is_separator) {
    const char* const start = std::ranges::find_if_not(text, std::ref(is_separator));
    const char* const end = std::find_if(start, text.end(), std::ref(is_separator));
    text = {end, text.end()};
    return {start, end};
}
