#include <shmem/detail/files/descriptions.hpp>

namespace shmem::detail {

std::string struct_record::text() const {
    std::string all = name.empty() ? "no further struct {" : name + " {";
    for (const auto& [field, type, offset] : fields) {
        all += message(" ", type, field.empty() ? "" : " ", field,
                       offset == field_record::unknown ? "" : message(" at ", offset), ";");
    }
    return all + " }";
}

} // namespace shmem::detail
