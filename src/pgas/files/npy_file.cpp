#include <shmem/detail/core/arithmetic.hpp>
#include <shmem/detail/files/npy_file.hpp>

#include <bit>
#include <charconv>

namespace shmem::detail {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr char own_byte_order = std::endian::native == std::endian::little ? '<' : '>';

/// It saturates.
std::size_t elements_in(const npy_layout& layout) {
    return std::accumulate(layout.shape.begin(), layout.shape.end(), std::size_t{1}, bytes_for);
}

/// Calls `visit(first, buffer)` for each piece of this member's share.
void for_each_own_piece(const team& members, const npy_layout& layout,
                        const std::function<void(std::size_t, std::span<std::byte>)>& visit) {
    const std::size_t most = (std::size_t{4} << 20) / layout.size;
    const auto [first, length] = share_of(elements_in(layout), members, members.my_pe());
    std::vector<std::byte> buffer(std::min(most, length) * layout.size);
    for (std::size_t done = 0; done < length; done += most) {
        visit(first + done, std::span(buffer).first(std::min(most, length - done) * layout.size));
    }
}

std::string header_for(const npy_layout& layout) {
    std::string shape = message(layout.shape[0], ",");
    if (layout.shape.size() > 1) {
        shape += message(" ", layout.shape[1]);
    }
    const std::string type{layout.size == 1 ? '|' : own_byte_order, layout.kind};
    std::string text =
        message("{'descr': '", type, layout.size, "', 'fortran_order': False, 'shape': (", shape, "), }");
    constexpr std::size_t front = npy_magic.size() + 4;
    text.resize(round_up(front + text.size() + 1, 64) - front - 1, ' ');
    return std::string(npy_magic) + std::string{1, 0, static_cast<char>(text.size() + 1), 0} + text + '\n';
}

/// What follows a key in the header, which is a dictionary in Python.
std::string_view entry_in(std::string_view header, std::string_view key) {
    const std::size_t colon = header.find(':', header.find(key));
    return header.substr(std::min(header.find_first_not_of(": ", colon), header.size()));
}

} // namespace

void write_npy(const team& members, const std::string& path, const npy_layout& layout, const npy_mover& get) {
    members.barrier();
    const std::string header = header_for(layout);
    replace_file(members, path, [&](const file& out) {
        out.write(header.data(), members.my_pe() == 0 ? header.size() : 0, 0);
        for_each_own_piece(members, layout, [&](std::size_t first, std::span<std::byte> piece) {
            get(first, piece.data(), piece.size() / layout.size);
            out.write(piece.data(), piece.size(), header.size() + first * layout.size);
        });
    });
}

npy_file::npy_file(const team& members, const std::string& path, const npy_layout& wanted)
    : npy_layout(wanted), members_(members), path_(first_error(members, members.my_pe() == 0 ? path : "")) {
    members.barrier();
    throw_first_failure(members, failure_of(path_, [&] { read_header(file(path_)); }));
}

void npy_file::read_header(const file& in) {
    constexpr std::size_t longest_header = 65536;
    std::string bytes(std::min<std::uint64_t>(in.size(), longest_header), '\0');
    in.read(bytes.data(), bytes.size(), 0);
    if (!bytes.starts_with(npy_magic) || bytes.size() < 12 || bytes[6] < 1 || bytes[6] > 3) {
        in.refuse("this is no .npy file of version 1 to 3. Unpack it if it is an .npz or compressed.");
    }
    const std::size_t front = bytes[6] == 1 ? 10 : 12;
    for (std::size_t at = front; at > 8; --at) {
        start_ = start_ << 8 | static_cast<unsigned char>(bytes[at - 1]);
    }
    const std::string_view header = std::string_view(bytes).substr(front, start_);
    start_ += front;

    const std::string_view quoted = entry_in(header, "descr");
    const std::string_view type = quoted.substr(quoted.empty() ? 0 : 1, quoted.find_first_of("'\"", 1) - 1);
    const std::string own_type = message(std::string(1, kind), size);
    if (type.size() < 2 || type.substr(1) != own_type || type.find_first_of("<>|=") != 0) {
        in.refuse("the file's dtype is ", quoted.starts_with('[') ? "a structure" : type.substr(0, 20),
                  ", and this program has ", own_type,
                  ". Convert it with astype, or load it into an array of its own type.");
    }
    is_swapped_ = type.find_first_of("<>") == 0 && type.front() != own_byte_order;
    is_transposed = entry_in(header, "fortran_order").starts_with("True");

    const std::size_t dimensions = std::exchange(shape, {}).size();
    std::string_view rest = entry_in(header, "shape");
    for (rest = rest.substr(0, rest.find(')')); rest.find_first_not_of("(, L") != std::string_view::npos;) {
        const auto [end, error] =
            std::from_chars(&rest[rest.find_first_not_of("(, L")], rest.end(), shape.emplace_back());
        if (error != std::errc()) {
            in.refuse("the shape in its header is damaged.");
        }
        rest = {end, rest.end()};
    }
    if (shape.size() != dimensions) {
        in.refuse("the file's array has ", shape.size(), " dimensions, and this program's has ", dimensions,
                  ". Reshape it.");
    }
    if (const std::size_t data = bytes_for(elements_in(*this), size);
        in.size() < start_ || in.size() - start_ != data) {
        in.refuse("the file is truncated or too long: it has ", in.size(),
                  " bytes, and its header calls for ", start_, " and ", data, " more.");
    }
}

void npy_file::read(const npy_mover& put) const {
    const std::size_t word = kind == 'c' ? size / 2 : size;
    throw_first_failure(
        members_, failure_of(path_, [&] {
            const file in(path_);
            for_each_own_piece(members_, *this, [&](std::size_t first, std::span<std::byte> piece) {
                in.read(piece.data(), piece.size(), start_ + first * size);
                for (std::size_t at = 0; is_swapped_ && at < piece.size(); at += word) {
                    std::ranges::reverse(piece.subspan(at, word));
                }
                if (kind == 'b') { // any other byte is no value of a bool
                    std::ranges::replace_if(
                        piece, [](std::byte one) { return one != std::byte{0}; }, std::byte{1});
                }
                put(first, piece.data(), piece.size() / size);
            });
        }));
    members_.barrier();
}

} // namespace shmem::detail
