#include <shmem/core/error.hpp>

namespace shmem {

void abort(std::string_view message) noexcept {
    std::fprintf(stderr, "isoshmem: PE %d: %.*s\n", shmem_my_pe(), static_cast<int>(message.size()),
                 message.data());
    shmem_global_exit(1);
}

} // namespace shmem

namespace shmem::detail {

std::string message_part::join(std::initializer_list<message_part> parts) {
    std::string text;
    for (const message_part& part : parts) {
        if (part.text_ != nullptr) {
            text.append(part.text_, part.number_);
        } else {
            char digits[24];
            std::snprintf(digits, sizeof digits, part.is_signed_ ? "%lld" : "%llu", part.number_);
            text.append(digits);
        }
    }
    return text;
}

void abort_with_exception(const char* where) noexcept {
    try {
        throw;
    } catch (const std::exception& exception) {
        shmem::abort(message(where, ": ", exception.what()));
    } catch (...) {
        shmem::abort(message(where, ", of a type that is no std::exception"));
    }
}

} // namespace shmem::detail
