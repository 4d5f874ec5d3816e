// What a process can tell of its launcher before it connects, or without connecting.
#pragma once

#include <optional>
#include <string>

namespace isoshmem {

/// Nothing if the variable is not set.
std::optional<int> number_in(const char* variable);

bool has_pmix_server();
bool has_pmi_server();
bool under_oshrun();

/// The PE number in the launcher's environment, for messages that precede the connection.
int announced_pe();

/// Sets the variables that PMIx and UCX need before they start, if no other thread can be reading the
/// environment. For when the library is loaded.
void prepare_environment();

/// Sets a variable unless the user has. Other threads may be reading the environment meanwhile.
void set_default_variable(const std::string& name, const std::string& value);

// These throw an Error if the job could not work.
void refuse_unknown_launcher();
void refuse_start_after_mpi();

} // namespace isoshmem
