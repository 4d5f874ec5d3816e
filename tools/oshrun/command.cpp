#include "oshrun/command.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>

namespace isoshmem::oshrun {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (std::string& string : strings) {
        pointers.push_back(string.data());
    }
    pointers.push_back(nullptr);
    return pointers;
}

std::string quoted(const std::string& word) {
    const auto is_plain = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
               std::string_view("_+=:,./@%-").find(letter) != std::string_view::npos;
    };
    if (!word.empty() && std::ranges::all_of(word, is_plain)) {
        return word;
    }
    std::string inside;
    for (const char letter : word) {
        inside += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    }
    return fmt::format("'{}'", inside);
}

} // namespace

Executable::Executable(std::string path, std::vector<std::string> words, const Environment& environment)
    : path_(std::move(path)), words_(std::move(words)), argv_(pointers_to(words_)) {
    for (const auto& [name, value] : environment) {
        variables_.push_back(fmt::format("{}={}", name, value));
    }
    envp_ = pointers_to(variables_);
}

int Executable::execute() const {
    execve(path_.c_str(), argv_.data(), envp_.data());
    return errno;
}

std::string shell_line(const Environment& settings, const std::vector<std::string>& words) {
    std::vector<std::string> line;
    for (const auto& [name, value] : settings) {
        line.push_back(fmt::format("{}={}", name, oshrun::quoted(value)));
    }
    for (const std::string& word : words) {
        line.push_back(oshrun::quoted(word));
    }
    return fmt::format("{}", fmt::join(line, " "));
}

} // namespace isoshmem::oshrun
