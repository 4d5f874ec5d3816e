// What errors, race reports and profiles call a container and its elements.
#pragma once

#include "../../core/error.hpp"

#include <functional>

namespace shmem::detail {

/// A kind of container, and the line that constructs this.
class memory_name {
public:
    explicit memory_name(const char* kind);
    memory_name(memory_name&& other) noexcept;
    memory_name& operator=(memory_name&& other) noexcept;
    ~memory_name();

    /// Whether the job has a diagnostic that uses what `add` says.
    bool is_used() const noexcept { return is_used_; }

    /// Memory on `pe` that belongs to the container: bytes, or elements that their content tells apart.
    void add(const void* start, std::size_t count, int pe, std::size_t element_size = 1,
             shmemx_describe_t describe = nullptr) const;

    /// The same for elements that their position tells apart.
    void add(const void* start, std::size_t count, int pe, std::size_t element_size,
             std::function<std::string(std::size_t)> describe);

    /// The last sentences of an error: which container it is, and the caller's line.
    std::string whereabouts() const;

    template <class Exception, class... Parts>
    [[noreturn, gnu::cold, gnu::noinline]] void
    raise(Parts... parts) const { // NOLINT(performance-unnecessary-value-param): numbers stay in registers
        raise_joined<Exception>({parts..., whereabouts()});
    }

    /// Ends the job if the index is out of range.
    void check_index(const char* what, std::size_t index, std::size_t size) const noexcept {
        if (index >= size) [[unlikely]] {
            report_overrun(what, index, size);
        }
    }

private:
    struct state;

    [[noreturn, gnu::cold]] void report_overrun(const char* what, std::size_t index,
                                                std::size_t size) const noexcept;

    std::unique_ptr<state> state_;
    bool is_used_ = false;
};

/// The start of a text in quotes, with no control characters.
std::string quoted(std::string_view text);

/// "key 42", or just "key" for a type that has no obvious spelling.
template <class View>
std::string key_text(const View& key) {
    if constexpr (std::is_integral_v<View>) {
        return message("key ", key);
    } else if constexpr (std::is_enum_v<View>) {
        return key_text(static_cast<std::underlying_type_t<View>>(key));
    } else if constexpr (std::is_same_v<View, std::string_view>) {
        return message("key ", detail::quoted(key));
    } else {
        return "key";
    }
}

} // namespace shmem::detail
