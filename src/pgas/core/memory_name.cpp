#include <shmem/detail/core/checks.hpp>
#include <shmem/detail/core/memory_name.hpp>

#include <algorithm>
#include <forward_list>

namespace shmem::detail {

struct memory_name::state {
    using describer = std::function<std::string(std::size_t)>;

    std::forward_list<describer> describers;
    std::unique_ptr<shmemx_name_object, void (*)(shmemx_name_t)> handle;
};

memory_name::memory_name(const char* kind)
    : state_(new state{{}, {shmemx_name_create(kind), shmemx_name_destroy}}),
      is_used_(shmemx_name_memory(state_->handle.get(), nullptr, 0, 0, 0, nullptr, nullptr) != 0) {}

memory_name::memory_name(memory_name&&) noexcept = default;
memory_name& memory_name::operator=(memory_name&&) noexcept = default;
memory_name::~memory_name() = default;

void memory_name::add(const void* start, std::size_t count, int pe, std::size_t element_size,
                      shmemx_describe_t describe) const {
    if (is_used_) {
        shmemx_name_memory(state_->handle.get(), start, count, element_size, pe, describe, nullptr);
    }
}

void memory_name::add(const void* start, std::size_t count, int pe, std::size_t element_size,
                      state::describer describe) {
    const auto call = [](void* describer, int, std::size_t position, const void*, char* text,
                         std::size_t size) {
        std::snprintf(text, size, "%s", (*static_cast<state::describer*>(describer))(position).c_str());
    };
    if (is_used_) {
        shmemx_name_memory(state_->handle.get(), start, count, element_size, pe, call,
                           &state_->describers.emplace_front(std::move(describe)));
    }
}

std::string memory_name::whereabouts() const {
    char name[300] = "";
    if (state_) {
        shmemx_name_text(state_->handle.get(), name, sizeof name);
    }
    return message(state_ ? message(" It is the ", name, ".") : "", " Called from ", call_site(), ".");
}

void memory_name::report_overrun(const char* what, std::size_t index, std::size_t size) const noexcept {
    shmem::abort(message(what, " ", index, " is not below the size, ", size, ".", whereabouts()));
}

std::string quoted(std::string_view text) {
    constexpr std::size_t longest = 60;
    std::string shown(text.substr(0, longest));
    std::ranges::replace_if(shown, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
    return message("\"", shown, text.size() > longest ? "...\"" : "\"");
}

} // namespace shmem::detail
