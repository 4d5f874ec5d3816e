// report.html: one file that holds the JSON and the script that shows it.
#pragma once

#include <string>
#include <string_view>

namespace isoshmem::profile {

std::string to_page(std::string_view json);

} // namespace isoshmem::profile
