// Fuzzes the settings. The first byte of an input chooses a variable, and the rest is its value.
#include "base/settings.hpp"
#include "fuzz/require.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

using namespace isoshmem;
using namespace isoshmem::test;

namespace {

std::vector<std::string> every_name() {
    std::vector<std::string> names;
    read_settings([&](const char* name) {
        if (std::ranges::find(names, name) == names.end()) {
            names.emplace_back(name);
        }
        return nullptr;
    });
    return names;
}

bool within(std::optional<std::size_t> value, std::size_t least, std::size_t most) {
    return !value || (*value >= least && *value <= most);
}

// What the rest of the library counts on.
void check_ranges(const Settings& settings) {
    require(within(settings.symmetric_size, 0, max_segment_size) &&
                within(settings.local_size, 0, max_segment_size) &&
                within(settings.huge_pages, 0, max_segment_size),
            "offsets fit the wire format");
    require(within(settings.am_batch_size, kib, max_am_batch_size) &&
                within(settings.inline_limit, 8, max_am_batch_size),
            "batches hold a record, and the decoder takes them");
    require(within(settings.packet_size, cache_line, max_packet_size) &&
                within(settings.packet_limit, 0, max_packet_size) && settings.packet_count >= 0 &&
                settings.packet_count <= 65536,
            "the size of the packet pool is bounded");
    require(settings.peer_timeout >= 0 && settings.virtual_nodes >= 1 &&
                settings.late_delivery.value_or(0) >= 0,
            "no count is negative");
    require(settings.transport <= TransportChoice::am && settings.atomics <= AtomicsChoice::nic,
            "a choice is one of those offered");
}

void check_setting(const std::string& name, const std::string& value) {
    try {
        const Settings settings = read_settings([&](std::string_view wanted) {
            // A trace is refused unless there is a profile to add it to.
            return wanted == name ? value.c_str() : wanted == "SHMEM_PROFILE" ? "profile" : nullptr;
        });
        check_ranges(settings);
        require(describe_settings(settings).find(name) != std::string::npos, "the setting is described");
    } catch (const Error& error) {
        const std::string_view message = error.what();
        require(message.starts_with(name + "="), "an error names the variable");
    }
}

// The C library reads the number a second time.
void check_size(const std::string& text) {
    const std::optional<std::size_t> bytes = parse_size(text);
    if (!bytes) {
        const bool plain =
            !text.empty() && text.size() < 18 && text.find_first_not_of("0123456789") == text.npos;
        return require(!plain, "a plain number is a size");
    }
    char* suffix = nullptr;
    double number = std::strtod(text.c_str(), &suffix);
    if (*suffix != '\0') {
        const char* const units = "kKmMgGtT";
        const char* const unit = std::strchr(units, *suffix);
        require(unit != nullptr, "only a unit follows the number");
        number = std::ldexp(number, 10 * static_cast<int>((unit - units) / 2 + 1));
    }
    require(static_cast<double>(*bytes) == std::ceil(number), "a size is its number times its unit");

    std::string shown = format_size(*bytes);
    std::erase(shown, ' ');
    if (*bytes >= kib && *bytes <= max_segment_size) {
        require(std::abs(static_cast<double>(parse_size(shown).value_or(0)) / std::ceil(number) - 1) < 2e-3,
                "a size is shown to four digits");
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const std::vector<std::string> names = every_name();
    if (size != 0) {
        // No variable holds a zero byte.
        const std::string value(data + 1, std::find(data + 1, data + size, 0));
        check_setting(names[data[0] % names.size()], value);
        check_size(value);
    }
    return 0;
}
