// Which files some paths stand for, and whether they are text.
#pragma once

#include "../types/encoding.hpp"
#include "file.hpp"

#include <filesystem>
#include <set>

namespace shmem::detail {

/// The files under a folder, in the order of their names, or else the path itself.
inline std::vector<std::string> files_under(const std::string& path) {
    namespace fs = std::filesystem;
    std::error_code ignored; // opening it will name the cause
    if (!fs::is_directory(path, ignored)) {
        return {path};
    }
    std::vector<std::string> found;
    std::set<fs::path> folders{fs::canonical(path)}; // links may form a cycle
    for (fs::recursive_directory_iterator next(path, fs::directory_options::follow_directory_symlink), end;
         next != end; ++next) {
        if (next->path().filename().native().starts_with('.') ||
            (next->is_directory(ignored) && !folders.insert(fs::canonical(*next)).second)) {
            next.disable_recursion_pending();
        } else if (!next->is_directory(ignored)) {
            found.push_back(next->path());
        } else {
            static_cast<void>(file(next->path())); // so that the message names a folder that cannot be read
        }
    }
    std::ranges::sort(found);
    return found;
}

using listed_file = std::pair<std::string, std::uint64_t>; ///< a path and a size

/// Collective. Member 0 looks at the paths, and tells the others. A file that is named twice is listed once.
inline std::vector<listed_file> list_files(const team& members, const std::vector<std::string>& paths) {
    std::vector<std::byte> packed;
    std::string failure;
    std::set<std::filesystem::path> seen;
    for (std::size_t i = 0; members.my_pe() == 0 && failure.empty() && i < paths.size(); ++i) {
        failure = failure_of(paths[i], [&] {
            for (const std::string& path : files_under(paths[i])) {
                if (const std::uint64_t size = file(path).size();
                    seen.insert(std::filesystem::canonical(path)).second) {
                    pack<listed_file>(packed, {path, size});
                }
            }
        });
    }
    throw_first_failure(members, failure);
    packed.resize(broadcast(members, packed.size(), 0));
    broadcast(members, packed, 0);
    std::vector<listed_file> files;
    for (const std::byte* in = packed.data(); in != packed.data() + packed.size();) {
        files.push_back(copy_of<listed_file>(unpack<listed_file>(in)));
    }
    return files;
}

/// Throws if the file's first bytes show that cutting it at line ends would make nonsense.
inline void require_text(const listed_file& listed) {
    using namespace std::string_view_literals;
    const file text(listed.first);
    if (text.size() < listed.second) {
        text.refuse("the file is shorter on PE ", shmem_my_pe(),
                    " than on the team's first. All must see the same files.");
    }
    std::string start(std::min<std::uint64_t>(listed.second, 64), '\0');
    text.read(start.data(), start.size(), 0);
    if (start.starts_with("\xFF\xFE\0\0"sv) || start.starts_with("\0\0\xFE\xFF"sv)) {
        text.refuse("this is UTF-32. Convert it with iconv -f UTF-32 -t UTF-8.");
    }
    if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
        text.refuse("this is UTF-16. Convert it with iconv -f UTF-16 -t UTF-8.");
    }
    for (const std::string_view magic :
         {"\x1F\x8B"sv, "\x28\xB5\x2F\xFD"sv, "\xFD\x37zXZ"sv, "PK\3\4"sv, "BZh91AY&SY"sv}) {
        if (start.starts_with(magic)) {
            text.refuse("this is compressed. Unpack it first.");
        }
    }
    if (start.find('\0') != std::string::npos) {
        text.refuse("this has NUL bytes, so it is binary, or UTF-16 with no byte order mark. Convert it to "
                    "UTF-8 text.");
    }
}

} // namespace shmem::detail
