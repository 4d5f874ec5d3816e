// The directory of a profile. Files appear in it whole, and none that it held is lost.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace isoshmem::profile {

constexpr const char* page_name = "report.html";
constexpr const char* json_name = "profile.json";
constexpr const char* trace_name = "trace.json";

/// A file under a hidden name, which is removed unless it is published. Failures throw an Error.
class Draft {
public:
    Draft(const std::filesystem::path& directory, const char* name);
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft();

    void write(std::string_view text);

private:
    friend class Directory;

    void close();
    [[noreturn]] void fail_to_write() const;

    std::filesystem::path destination_;
    std::filesystem::path path_;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
};

class Directory {
public:
    /// Creates it if need be. Throws an Error unless files can be written there.
    explicit Directory(const std::string& name);

    /// Absolute, since the program may change its working directory.
    const std::filesystem::path& path() const { return path_; }

    /// Gives the drafts their names, in order. Whatever has the name of a profile's file is first moved to a
    /// new subdirectory, which is returned, unless this process wrote it.
    std::optional<std::filesystem::path> publish(std::span<Draft* const> drafts) const;

private:
    std::optional<std::filesystem::path> make_room() const;

    std::filesystem::path path_;
};

} // namespace isoshmem::profile
