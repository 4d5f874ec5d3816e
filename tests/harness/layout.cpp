#include "harness/layout.hpp"

#include <algorithm>
#include <array>
#include <ostream>
#include <stdexcept>
#include <string_view>

namespace isoshmem::test {
namespace {

constexpr std::array<std::string_view, 5> network_names{"direct", "auto", "am", "rma", "mixed"};

} // namespace

Layout Layout::named(const std::string& name) {
    const std::size_t dash = name.find('-');
    const auto* const network = std::ranges::find(network_names, name.substr(0, dash));
    if (dash == std::string::npos || network == network_names.end()) {
        throw std::invalid_argument("no layout is called " + name);
    }
    const std::size_t on = name.find("on", dash);
    return {static_cast<Network>(network - network_names.begin()), std::stoi(name.substr(dash + 1)),
            on == std::string::npos ? 1 : std::stoi(name.substr(on + 2)), name.ends_with("rr")};
}

std::string Layout::name() const {
    std::string text(network_names.at(static_cast<std::size_t>(network)));
    text.append("-").append(std::to_string(pes));
    return nodes == 1 ? text
                      : text.append("on").append(std::to_string(nodes)).append(round_robin ? "rr" : "");
}

std::ostream& operator<<(std::ostream& stream, const Layout& layout) {
    return stream << layout.name();
}

} // namespace isoshmem::test
