#include "pgas/files/line_reader.hpp"

#include <shmem/detail/collectives/values.hpp>
#include <shmem/detail/files/file.hpp>
#include <shmem/text_files.hpp>

#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <set>

namespace shmem {
namespace detail {
namespace {

/// The files under a folder, in the order of their names, or else the path itself.
std::vector<std::string> files_under(const std::string& path) {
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

using listed_file = std::pair<std::string, std::optional<std::uint64_t>>; ///< a pipe has no size

/// Collective. Member 0 looks at the paths, and tells the others. A file that is named twice is listed once.
std::vector<listed_file> list_files(const team& members, const std::vector<std::string>& paths) {
    std::vector<listed_file> files;
    std::string failure;
    std::set<std::filesystem::path> seen;
    for (std::size_t i = 0; members.my_pe() == 0 && failure.empty() && i < paths.size(); ++i) {
        failure = failure_of(paths[i], [&] {
            // One in a folder is refused, since nobody may ever write to it.
            if (std::error_code ignored; std::filesystem::is_other(paths[i], ignored)) {
                files.emplace_back(paths[i], std::nullopt);
                return;
            }
            for (const std::string& path : files_under(paths[i])) {
                const std::uint64_t size = file(path).size();
                // Not by a name such as /dev/stdin, which means another file on each PE.
                if (const std::filesystem::path real = std::filesystem::canonical(path);
                    seen.insert(real).second) {
                    files.emplace_back(
                        path.starts_with("/dev/") || path.starts_with("/proc/") ? real.native() : path, size);
                }
            }
        });
    }
    throw_first_failure(members, failure);
    return collect_values<listed_file>(members, files);
}

/// A file_error would say that all members have thrown it.
auto on_this_member(const auto& work) {
    try {
        return work();
    } catch (const file_error& failure) {
        throw error(failure.what());
    }
}

} // namespace
} // namespace detail

using line_visitor = std::function<bool(const text_line&)>;

class text_files::state {
public:
    /// The lines that start from `first` to before `end`.
    struct part {
        std::size_t file;
        std::uint64_t first;
        std::uint64_t end;
    };

    state(shmem::team team, const std::vector<std::string>& given) : members(std::move(team)) {
        std::uint64_t total = 0;
        for (const auto& [path, size] : detail::list_files(members, given)) {
            paths.push_back(path);
            sizes_.push_back(size);
            total += size.value_or(0);
        }
        const std::string failure = detail::failure_of("shmem::text_files", [&] { find_own_parts(total); });
        detail::throw_first_failure(members, failure);
    }

    /// False if `visit` has stopped it.
    bool read(const part& range, const line_visitor& visit) {
        constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
        detail::line_reader lines = detail::on_this_member([&] {
            detail::line_reader reader(open(range.file), range.first == 0 ? 0 : range.first - 1);
            if (range.first != 0) {
                reader.skip_line(
                    range.end); // the byte before is in a line that started earlier, if only as its end
            }
            return reader;
        });
        for (std::uint64_t number = 1; lines.offset() < range.end; ++number) {
            text_line line{{}, range.file, lines.offset(), 0};
            if (!detail::on_this_member(
                    [&] { return lines.has_line() && (line.text = lines.take_line(), true); })) {
                ends_[range.file] = lines.offset();
                break;
            }
            line.end = lines.offset();
            if (line.text.starts_with(byte_order_mark)) { // on any line, since files are often concatenated
                line.text.remove_prefix(byte_order_mark.size());
                if (line.end - line.offset == byte_order_mark.size()) {
                    break; // an empty file
                }
            }
            if (range.first == 0 && range.end != any_end) {
                latest_ = {range.file, line.offset, number};
            }
            if (!visit(line)) {
                return false;
            }
        }
        return true;
    }

    void read_from(std::size_t file, std::uint64_t offset, const line_visitor& visit) {
        require_file(file);
        if (const auto end = ends_.find(file); end == ends_.end() || offset < end->second || offset == 0) {
            read({file, offset, any_end}, visit);
        }
    }

    std::uint64_t line_number(const text_line& line) {
        require_file(line.file);
        if (latest_.number != 0 && latest_.file == line.file && latest_.offset == line.offset) {
            return latest_.number;
        }
        return detail::on_this_member([&] {
            if (!counter_ || counted_.file != line.file || counter_->offset() > line.offset) {
                counter_.emplace(open(line.file), 0);
                counted_ = {line.file, 0, 1};
            }
            for (; counter_->offset() < line.offset && counter_->has_line(); ++counted_.number) {
                counter_->skip_line(line.offset);
            }
            return counted_.number;
        });
    }

    shmem::team members;
    std::vector<std::string> paths;
    std::vector<part> own_parts;

private:
    static constexpr std::uint64_t any_end = UINT64_MAX;

    struct numbered_line {
        std::size_t file = 0;
        std::uint64_t offset = 0;
        std::uint64_t number = 0;
    };

    void require_file(std::size_t file) const {
        if (file >= paths.size()) {
            detail::raise<std::out_of_range>("shmem::text_files: there is no file ", file, " among ",
                                             paths.size(), ".");
        }
    }

    std::shared_ptr<detail::text_source> open(std::size_t file) {
        if (sizes_[file]) {
            return detail::open_text(paths[file], sizes_[file]);
        }
        if (members.my_pe() != 0) {
            detail::raise<file_error>(paths[file].c_str(), ": only the team's first PE can read a pipe.");
        }
        std::shared_ptr<detail::text_source>& pipe = pipes_[file];
        return pipe ? pipe : pipe = detail::open_text(paths[file], std::nullopt);
    }

    // A compressed file goes to the member that has its middle byte.
    void find_own_parts(std::uint64_t total) {
        const auto [first, length] = detail::share_of(total, members, members.my_pe());
        std::uint64_t start = 0;
        for (std::size_t file = 0; file < paths.size(); start += sizes_[file++].value_or(0)) {
            const std::uint64_t size = sizes_[file].value_or(0);
            const std::uint64_t low = std::max<std::uint64_t>(first, start);
            const std::uint64_t high = std::min<std::uint64_t>(first + length, start + size);
            if (sizes_[file] ? low >= high : members.my_pe() != 0) {
                continue;
            }
            if (open(file)->is_plain()) {
                own_parts.push_back({file, low - start, high - start});
            } else if (!sizes_[file] || (low <= start + size / 2 && start + size / 2 < high)) {
                own_parts.push_back({file, 0, any_end - 1});
            }
        }
    }

    std::vector<std::optional<std::uint64_t>> sizes_;
    std::map<std::size_t, std::shared_ptr<detail::text_source>> pipes_;
    std::map<std::size_t, std::uint64_t> ends_; ///< of the texts that have been read to there
    numbered_line latest_;
    numbered_line counted_;
    std::optional<detail::line_reader> counter_;
};

text_files::text_files(const shmem::team& members, const std::vector<std::string>& paths)
    : state_(std::make_unique<state>(members, paths)) {}

text_files::text_files(text_files&& other) noexcept = default;
text_files& text_files::operator=(text_files&& other) noexcept = default;
text_files::~text_files() = default;

const team& text_files::team() const noexcept {
    return state_->members;
}

const std::vector<std::string>& text_files::paths() const noexcept {
    return state_->paths;
}

void text_files::read_own(const line_visitor& visit) const {
    for (const state::part& part : state_->own_parts) {
        if (!state_->read(part, visit)) {
            return;
        }
    }
}

void text_files::read_from(std::size_t file, std::uint64_t offset, const line_visitor& visit) const {
    state_->read_from(file, offset, visit);
}

std::uint64_t text_files::line_number(const text_line& line) const {
    return state_->line_number(line);
}

std::string text_files::where(const text_line& line) const {
    return detail::message(paths().at(line.file), ":", line_number(line));
}

} // namespace shmem
