// A regular file that is read and written at offsets. Every failure is a file_error that names it.
#pragma once

#include "../../collectives/collectives.hpp"

namespace shmem::detail {

class file {
public:
    /// `flags` are those of open, and `name` is what messages call it.
    file(const std::string& path, int flags, std::string name);
    explicit file(const std::string& path);
    file(const file&) = delete;
    file& operator=(const file&) = delete;
    ~file();

    template <class... Parts>
    [[noreturn]] void refuse(const Parts&... what) const {
        throw file_error(message(name_, ": ", what...));
    }

    std::uint64_t size() const;
    void read(void* dest, std::size_t count, std::uint64_t offset) const;
    void write(const void* source, std::size_t count, std::uint64_t offset) const;

    /// Returns when what was written is on the disk.
    void sync() const;

private:
    void require(bool succeeded) const;
    void transfer(auto routine, auto* bytes, std::size_t count, std::uint64_t offset) const;

    std::string name_;
    int descriptor_;
};

/// Runs `work`, and gives the message of what it throws, starting with a path. Empty if it succeeds.
std::string failure_of(const std::string& path, const std::function<void()>& work);

/// Collective. If any member has a failure, all throw the first.
void throw_first_failure(const team& members, const std::string& failure);

/// Collective. All members `write` a new file, which then takes the place of the one at member 0's path.
/// `finish` comes in between: it is collective, and gets the file on member 0. Throws file_error on all
/// members.
void replace_file(const team& members, const std::string& path, const std::function<void(const file&)>& write,
                  const std::function<void(const file*)>& finish = {});

/// Collective. Fills `fresh` and moves it to `target`, unless `fill` throws, which it does on all members.
/// `fresh` is gone before the exception travels on, or that would seem to be one PE's.
template <class Container>
void replace_if_filled(Container& target, Container&& fresh, const auto& fill) {
    try {
        fill(fresh);
    } catch (...) {
        static_cast<void>(Container(std::forward<Container>(fresh)));
        throw;
    }
    target = std::forward<Container>(fresh);
}

} // namespace shmem::detail
