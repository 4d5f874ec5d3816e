#include <shmem/collectives/uneven.hpp>
#include <shmem/detail/files/file.hpp>
#include <shmem/text_files.hpp>

#include <filesystem>

namespace shmem {
namespace {

// It takes one member's text at a time, so that it needs no room for them all.
std::string write_on_first_member(const team& members, const std::string& path, std::string_view own) {
    std::unique_ptr<FILE, int (*)(FILE*)> out(nullptr, path == "-" ? std::fflush : std::fclose);
    int error = 0;
    if (members.my_pe() == 0) {
        out.reset(path == "-" ? stdout : std::fopen(path.c_str(), "we"));
        error = out ? 0 : errno;
    }
    std::vector<std::size_t> counts(static_cast<std::size_t>(members.n_pes()));
    const std::vector<std::size_t> sizes = allgather(members, own.size());
    for (std::size_t next = 0; next < sizes.size();) {
        // Short texts travel together.
        constexpr std::size_t enough = std::size_t{64} << 20;
        const std::size_t first = next;
        for (std::size_t total = 0; next < sizes.size() && total < enough; ++next) {
            total += sizes[next];
        }
        const auto me = static_cast<std::size_t>(members.my_pe());
        counts.front() = first <= me && me < next ? own.size() : 0;
        const std::vector<char> text =
            alltoallv(members, std::span(own).first(counts.front()), counts).values;
        if (out && error == 0 && !text.empty() &&
            (std::fwrite(text.data(), 1, text.size(), out.get()) != text.size() ||
             std::fflush(out.get()) != 0)) {
            error = errno;
        }
    }
    return error != 0
               ? detail::message(path, ": cannot write the output: ", std::generic_category().message(error))
               : "";
}

} // namespace

void write_text(const team& members, const std::string& path, std::string_view own) {
    std::error_code ignored;
    const bool is_stream = members.my_pe() == 0 && (path == "-" || std::filesystem::is_other(path, ignored));
    if (broadcast(members, is_stream, 0)) {
        return detail::throw_first_failure(members, write_on_first_member(members, path, own));
    }
    const std::uint64_t offset = exclusive_scan(members, std::uint64_t{own.size()});
    detail::replace_file(members, path,
                         [&](const detail::file& out) { out.write(own.data(), own.size(), offset); });
}

} // namespace shmem
