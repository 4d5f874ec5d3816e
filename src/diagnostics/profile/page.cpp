#include "diagnostics/profile/page.hpp"

namespace isoshmem::profile {
namespace {

// profile_page.html with its style and script, as a literal that the build makes.
constexpr char blank_page[] =
#include "profile_page.inc"
    ;

constexpr std::string_view placeholder = "{{profile}}";

} // namespace

std::string to_page(std::string_view json) {
    const std::string_view blank(blank_page, sizeof blank_page - 1);
    const std::size_t gap = blank.find(placeholder);
    std::string page(blank.substr(0, gap));
    for (const char letter : json) {
        // Only a '<' can end a script element or begin a comment in it, and JSON has one only in a string.
        if (letter == '<') {
            page += "\\u003c";
        } else {
            page += letter;
        }
    }
    page += blank.substr(gap + placeholder.size());
    return page;
}

} // namespace isoshmem::profile
