// A program with its arguments and variables, laid out for exec or for a reader.
#pragma once

#include "oshrun/environment.hpp"

#include <string>
#include <vector>

namespace isoshmem::oshrun {

/// Replaces this process with a program. Its arguments are laid out beforehand, because the child of
/// a threaded process must not allocate.
class Executable {
public:
    Executable(std::string path, std::vector<std::string> words, const Environment& environment);
    Executable(const Executable&) = delete;
    Executable& operator=(const Executable&) = delete;

    /// Returns only on failure, with the error number.
    int execute() const;

private:
    std::string path_;
    std::vector<std::string> words_;
    std::vector<std::string> variables_;
    std::vector<char*> argv_;
    std::vector<char*> envp_;
};

/// A command as one would type it into a shell.
std::string shell_line(const Environment& settings, const std::vector<std::string>& words);

} // namespace isoshmem::oshrun
