// What the tests of the tools share: a directory to work in, and two questions about text.
#pragma once

#include "harness/catch.hpp"
#include "harness/command.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace isoshmem::test {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// A directory that lasts as long as the object.
class Scratch {
public:
    Scratch() : path_(fs::canonical(fs::temp_directory_path()) / "launcher-test.XXXXXX") {
        REQUIRE(mkdtemp(path_.data()) != nullptr);
    }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch() {
        std::error_code ignored;
        fs::remove_all(path_, ignored);
    }

    const std::string& path() const { return path_; }
    std::string operator/(const std::string& name) const { return path_ + '/' + name; }

    /// Writes an executable file and returns its path.
    std::string script(const std::string& name, const std::string& text) const {
        std::ofstream(*this / name) << text;
        fs::permissions(*this / name, fs::perms::owner_all);
        return *this / name;
    }

private:
    std::string path_;
};

inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

inline Words sorted_lines(std::string_view text) {
    Words lines = lines_of(text);
    std::ranges::sort(lines);
    return lines;
}

} // namespace isoshmem::test
