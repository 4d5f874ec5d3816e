#include "oshrun/cluster/hosts.hpp"

#include "oshrun/descriptor.hpp"
#include "oshrun/error.hpp"
#include "oshrun/number.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>

namespace isoshmem::oshrun {
namespace {

constexpr std::string_view blanks = " \t";
constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";
constexpr std::size_t largest_file = std::size_t{16} << 20;
constexpr std::size_t most_hosts_in_ranges = 100'000;
constexpr int most_ranges_in_name = 4;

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
bool is_plain_name(std::string_view name) {
    const auto allowed = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
    };
    return !name.empty() && name.size() <= 255 && name.front() != '-' && std::ranges::all_of(name, allowed);
}

// In its shortest form, so that two spellings are one host. It may have a zone, as in fe80::1%eth0.
std::optional<std::string> ipv6_address(std::string_view text) {
    const std::string_view zone = text.substr(std::min(text.find('%'), text.size()));
    const std::string digits(text.substr(0, text.size() - zone.size()));
    in6_addr address{};
    char shortest[INET6_ADDRSTRLEN] = {};
    if (inet_pton(AF_INET6, digits.c_str(), &address) != 1 || digits.find('\0') != std::string::npos ||
        (!zone.empty() && !is_plain_name(zone.substr(1)))) {
        return std::nullopt;
    }
    return inet_ntop(AF_INET6, &address, shortest, sizeof shortest) + std::string(zone);
}

// As take_until for a comma, but not one in brackets.
std::string_view take_list_entry(std::string_view& list) {
    std::size_t end = list.find_first_of(",[");
    while (end != std::string_view::npos && list[end] == '[') {
        end = list.find_first_of(",[", list.find(']', end));
    }
    const std::string_view entry = list.substr(0, end);
    list.remove_prefix(entry.size());
    return entry;
}

// "n[08-10,12]" stands for n08, n09, n10 and n12, as it does for Slurm and pdsh.
void expand_ranges(std::string_view word, std::string_view where, std::vector<std::string>& words) {
    const std::size_t open = word.find('[');
    const std::size_t close = word.find(']', open);
    std::string_view ranges = close != std::string_view::npos ? word.substr(open + 1, close - open - 1) : "";
    if (ranges.empty() || ranges.find_first_not_of("0123456789,-") != std::string_view::npos ||
        std::ranges::count(word, '[') > most_ranges_in_name) {
        words.emplace_back(word);
        return;
    }
    while (!ranges.empty()) {
        const std::string_view range = take_until(ranges, ",");
        const std::string_view from = range.substr(0, range.find('-'));
        const int first = number_in<int>(from).value_or(-1);
        const int last = from == range ? first : number_in<int>(range.substr(from.size() + 1)).value_or(-1);
        if (first < 0 || last < first) {
            throw Error(status_usage, "{}: '{}' is not a range of hosts. Write it as in node[01-04,07].",
                        where, shown(word));
        }
        for (long number = first; number <= last; ++number) {
            if (words.size() == most_hosts_in_ranges) {
                throw Error(status_usage, "{}: '{}' makes over {} hosts. Check its ranges.", where,
                            shown(word), most_hosts_in_ranges);
            }
            expand_ranges(
                fmt::format("{}{:0{}}{}", word.substr(0, open), number, from.size(), word.substr(close + 1)),
                where, words);
        }
    }
}

// Adds what `parse` makes of `text`, once for each host that the ranges in its first word stand for.
void add_hosts(std::vector<Host>& hosts, std::string_view text, std::string_view where,
               Host (*parse)(std::string_view, std::string_view)) {
    const std::string_view first = text.substr(0, text.find_first_of(blanks));
    std::vector<std::string> words;
    expand_ranges(first, where, words);
    for (const std::string& word : words) {
        hosts.push_back(parse(word + std::string(text.substr(first.size())), where));
    }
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
        if (count != 0 || (!is_limit && key != "slots" && key != "cpu" && key != "count")) {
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
    const std::size_t at = word.rfind('@');
    const std::string_view user = at != std::string_view::npos ? word.substr(0, at + 1) : "";
    const std::string_view rest = word.substr(user.size());
    // All colons of a bare IPv6 address are its own, so slots can follow only one in brackets.
    std::optional<std::string> name = ipv6_address(rest);
    std::size_t end = rest.size();
    if (const std::size_t close = rest.find(']'); rest.starts_with('[') && close != std::string_view::npos) {
        name = ipv6_address(rest.substr(1, close - 1));
        end = close + 1;
    } else if (!name && std::ranges::count(rest, ':') < 2) {
        end = std::min(rest.find(':'), end);
        name = is_plain_name(rest.substr(0, end)) ? std::optional<std::string>(rest.substr(0, end))
                                                  : std::nullopt;
    }
    if (!name || (end < rest.size() && rest[end] != ':') ||
        (!user.empty() && !is_plain_name(user.substr(0, at)))) {
        throw Error(
            status_usage,
            "{}: '{}' is not a host name. Use letters, digits, dots and inner dashes, or an IPv6 address; "
            "with slots, that is written [2001:db8::1]:4.",
            where, shown(word));
    }
    return {.name = std::string(user) + *name,
            .slots = end < rest.size() ? parse_slots(rest.substr(end + 1), where) : 0};
}

std::vector<Host> parse_host_list(std::string_view list) {
    std::vector<Host> hosts;
    for (;; list.remove_prefix(1)) {
        add_hosts(hosts, trimmed(take_list_entry(list)), "--host", parse_host);
        if (list.empty()) {
            return hosts;
        }
    }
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
            add_hosts(hosts, line, fmt::format("{}:{}", file, number), parse);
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
