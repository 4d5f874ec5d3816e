// What the tests of files share.
#pragma once

#include "pgas/teams.hpp"

#include <filesystem>
#include <fstream>

namespace isoshmem::test {

namespace fs = std::filesystem;
using namespace std::string_literals;

/// A folder that PE 0 makes and removes. Everything about it is collective.
class Folder {
public:
    Folder() {
        const long id = shmem::broadcast(shmem::team::world(), long{getpid()}, 0);
        path_ = fs::temp_directory_path() / ("pgas-files-" + std::to_string(id));
        on_first([&] { fs::create_directories(path_); });
    }
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder() { // NOLINT(bugprone-exception-escape): that would fail the test
        on_first([&] { fs::remove_all(path_); });
    }

    std::string operator/(const std::string& name) const { return path_ / name; }

    std::string write(const std::string& name, const std::string& content) const {
        on_first([&] {
            fs::create_directories((path_ / name).parent_path());
            std::ofstream(path_ / name, std::ios::binary) << content;
        });
        return path_ / name;
    }

    static void on_first(const std::function<void()>& act) {
        shmem::barrier();
        if (shmem::my_pe() == 0) {
            act();
        }
        shmem::barrier();
    }

private:
    fs::path path_;
};

inline std::string content_of(const std::string& path) {
    std::ostringstream content;
    content << std::ifstream(path, std::ios::binary).rdbuf();
    return content.str();
}

inline void check_refusal(const std::function<void()>& act, const std::string& path,
                          const std::string& phrase) {
    std::string said;
    try {
        act();
    } catch (const shmem::file_error& error) {
        said = error.what();
    }
    CAPTURE(said, phrase);
    CHECK(said.starts_with(path));
    CHECK(said.find(phrase) != std::string::npos);
}

} // namespace isoshmem::test
