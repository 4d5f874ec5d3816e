#include "oshrun/cluster/hosts.hpp"

#include "oshrun/descriptor.hpp"
#include "oshrun/error.hpp"
#include "oshrun/number.hpp"

#include <algorithm>
#include <cctype>

namespace isoshmem::oshrun {
namespace {

constexpr std::string_view blanks = " \t";
constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";
constexpr std::size_t largest_file = std::size_t{16} << 20;

// Removes from `text` what precedes the first separator, and that separator. Returns the former.
std::string_view take_until(std::string_view& text, std::string_view separators) {
    const std::string_view head = text.substr(0, text.find_first_of(separators));
    text.remove_prefix(std::min(head.size() + 1, text.size()));
    return head;
}

std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

// Input as a message shows it: short, and with invisible bytes spelled out.
std::string shown(std::string_view text) {
    constexpr std::size_t longest = 60;
    std::string result;
    for (const char letter : text.substr(0, longest)) {
        const auto byte = static_cast<unsigned char>(letter);
        result += std::isprint(byte) != 0 ? std::string(1, letter) : fmt::format("\\x{:02x}", byte);
    }
    return text.size() > longest ? result + "..." : result;
}

// The name goes on to ssh, which would take a leading dash for an option.
bool is_host_name(std::string_view name) {
    const auto allowed = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_' || letter == '@';
    };
    return !name.empty() && name.size() <= 255 && name.front() != '-' && std::ranges::all_of(name, allowed);
}

int parse_slots(std::string_view text, std::string_view where) {
    const int slots = number_in<int>(text).value_or(0);
    if (slots < 1) {
        throw Error(status_usage, "{}: '{}' is not a number of slots. Give a whole number, 1 or more.", where,
                    shown(text));
    }
    return slots;
}

Host parse_line(std::string_view line, std::string_view where) {
    Host host = parse_host(take_until(line, blanks), where);
    for (line = trimmed(line); !line.empty(); line = trimmed(line)) {
        const std::string_view rest = line;
        const std::string_view key = trimmed(take_until(line, "="));
        const bool is_limit = key == "max_slots" || key == "max-slots";
        int& count = is_limit ? host.max_slots : host.slots;
        if (count != 0 || (!is_limit && key != "slots")) {
            throw Error(
                status_usage,
                "{}: '{}' cannot follow the host. Write one of: name, name:N, name slots=N max_slots=M.",
                where, shown(rest));
        }
        line = trimmed(line);
        count = parse_slots(take_until(line, blanks), where);
    }
    if (host.max_slots != 0 && host.slots > host.max_slots) {
        throw Error(status_usage, "{}: {} slots are more than max_slots={}. Change one of them.", where,
                    host.slots, host.max_slots);
    }
    host.slots = host.slots != 0 ? host.slots : host.max_slots;
    return host;
}

Host parse_grid_engine_line(std::string_view line, std::string_view where) {
    Host host = parse_host(take_until(line, blanks), where);
    line = trimmed(line);
    host.slots = parse_slots(take_until(line, blanks), where);
    return host;
}

} // namespace

Host parse_host(std::string_view word, std::string_view where) {
    const std::size_t colon = word.find(':');
    const std::string_view name = word.substr(0, colon);
    if (!is_host_name(name)) {
        throw Error(status_usage, "{}: '{}' is not a host name. Use letters, digits, dots and inner dashes.",
                    where, shown(name));
    }
    return {.name = std::string(name),
            .slots = colon == std::string_view::npos ? 0 : parse_slots(word.substr(colon + 1), where)};
}

std::vector<Host> parse_host_list(std::string_view list) {
    std::vector<Host> hosts;
    for (auto left = std::ranges::count(list, ',') + 1; left > 0; --left) {
        hosts.push_back(parse_host(trimmed(take_until(list, ",")), "--host"));
    }
    return hosts;
}

std::vector<Host> parse_host_file(std::string_view text, std::string_view file, HostFileFormat format) {
    if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
        throw Error(status_usage, "{}:{}: the file is binary or UTF-16. Save it as ASCII or UTF-8 text.",
                    file, std::ranges::count(text.substr(0, zero), '\n') + 1);
    }
    std::vector<Host> hosts;
    for (int number = 1; !text.empty(); ++number) {
        if (text.starts_with(utf8_mark)) { // On any line, since files get concatenated.
            text.remove_prefix(utf8_mark.size());
        }
        std::string_view line = text.substr(0, text.find_first_of("\r\n"));
        text.remove_prefix(line.size());
        take_until(text, text.starts_with("\r\n") ? "\n" : "\r\n");

        line = trimmed(take_until(line, "#"));
        if (!line.empty()) {
            const auto parse = format == HostFileFormat::mpirun ? parse_line : parse_grid_engine_line;
            hosts.push_back(parse(line, fmt::format("{}:{}", file, number)));
        }
    }
    if (hosts.empty()) {
        throw Error(status_usage, "{} names no host. Write one on each line: name, name:N or name slots=N.",
                    file);
    }
    return hosts;
}

std::vector<Host> read_host_file(const std::string& file, std::string_view origin, HostFileFormat format) {
    const Descriptor input(open(file.c_str(), O_RDONLY | O_CLOEXEC));
    std::string text;
    while (text.size() <= largest_file) {
        char block[65536];
        const ssize_t count = input ? read(input.number(), block, sizeof block) : -1;
        if (count < 0) {
            throw Error(status_usage, "cannot read the host file {}: {}. Check the path {}.", file,
                        std::strerror(errno), origin);
        }
        if (count == 0) {
            return parse_host_file(text, file, format);
        }
        text.append(block, static_cast<std::size_t>(count));
    }
    throw Error(status_usage, "{} is over {} MiB, too large for a host file. Check the path {}.", file,
                largest_file >> 20, origin);
}

} // namespace isoshmem::oshrun
