#include "oshrun/path_search.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <sstream>

namespace isoshmem::oshrun {
namespace {

bool is_executable(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

} // namespace

std::optional<std::string> search_path(const std::string& name, const Environment& environment) {
    std::istringstream directories(environment.contains("PATH") ? environment.at("PATH") : "/usr/bin:/bin");
    for (std::string directory; std::getline(directories, directory, ':');) {
        std::string path = fmt::format("{}/{}", directory.empty() ? "." : directory, name);
        if (is_executable(path)) {
            return path;
        }
    }
    return std::nullopt;
}

std::string find_program(const std::string& name, const Environment& environment) {
    const bool is_path = name.find('/') != std::string::npos;
    if (const auto found = is_path ? std::nullopt : search_path(name, environment)) {
        return *found;
    }
    if (is_executable(name)) {
        return is_path ? name : "./" + name;
    }
    if (access(name.c_str(), F_OK) == 0 || errno == EACCES) {
        throw cannot_execute(name, EACCES);
    }
    throw Error(status_not_found,
                "the program '{}' was not found{}. Check its name, and that it has been built.", name,
                is_path ? "" : " in PATH or in the current directory");
}

Error cannot_execute(const std::string& path, int error_number) {
    if (error_number == ENOENT) {
        return {status_not_found,
                "cannot run {}: its interpreter was not found. Check its #! line, and that it has Unix line "
                "ends.",
                path};
    }
    return {
        status_cannot_execute,
        "cannot run {}: {}. It must be a program for this machine or a script with a #! line, and executable "
        "(chmod +x).",
        path, std::strerror(error_number)};
}

} // namespace isoshmem::oshrun
