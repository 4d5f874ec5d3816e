// The spellings of other launchers: Open MPI's mpirun, and MPICH's Hydra, which Sandia's oshrun often runs.
#pragma once

#include "oshrun/environment.hpp"

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace isoshmem::oshrun {

/// The parts of a word that begins with a dash. For --np=4 they are "--np", "np" and "4".
struct OptionWord {
    explicit OptionWord(const std::string& word);

    std::string spelling;
    std::string name; ///< The same whether it had one dash or two.
    std::optional<std::string> value;
};

/// A command line in oshrun's own terms.
struct Translation {
    std::vector<std::string> words;
    std::vector<std::string> notices; ///< One for each thing that is not done exactly as it was asked.
    std::string mapped_by;            ///< The part of a node that --map-by named, if any; see settle_mapping.
};

/// If the option that `rest` begins with is another launcher's, adds its meaning to `translation` and returns
/// how many words it had. Otherwise returns 0. Throws Error, saying what to use, if there is no equivalent.
std::size_t translate_option(std::span<const std::string> rest, Translation& translation);

/// Adds the meaning of `mapped_by`, which depends on the other options. Call it after the last of them.
void settle_mapping(Translation& translation);

/// What the variables of other launchers ask for. The command line comes after it, and so overrides it.
Translation translate_variables(const Environment& inherited);

} // namespace isoshmem::oshrun
