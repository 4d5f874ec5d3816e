#include "oshrun/environment.hpp"

#include "oshrun/error.hpp"

#include <filesystem>

namespace isoshmem::oshrun {
namespace {

bool is_setting(std::string_view name) {
    return name.starts_with("SHMEM_") || name.starts_with("SMA_") || name.starts_with("UCX_") ||
           name.starts_with("FI_");
}

// When oshrun itself runs under a launcher, these would lead our PEs to that launcher's server.
bool belongs_to_outer_job(std::string_view name) {
    for (const char* prefix :
         {"PMIX_SERVER_", "PMIX_DSTORE_", "PMIX_GDS_", "PMIX_NAMESPACE", "PMIX_RANK", "PMIX_ID"}) {
        if (name.starts_with(prefix)) {
            return true;
        }
    }
    return false;
}

} // namespace

Environment parse_environment(const char* const* entries) {
    Environment environment;
    for (; entries != nullptr && *entries != nullptr; ++entries) {
        const std::string_view entry = *entries;
        if (const std::size_t equals = entry.find('='); equals != std::string_view::npos) {
            environment.emplace(entry.substr(0, equals), entry.substr(equals + 1));
        }
    }
    return environment;
}

Environment job_settings(const Options& options, const Environment& inherited) {
    // As it loads, UCX takes over SIGHUP and the signals of a crash, unless told otherwise.
    Environment settings{{"UCX_DEBUG_SIGNO", "0"}, {"UCX_HANDLE_ERRORS", "none"}};
    for (const auto& [name, value] : inherited) {
        if (is_setting(name)) {
            settings[name] = value;
        }
    }
    for (const std::string& entry : options.exports) {
        if (const std::size_t equals = entry.find('='); equals != std::string::npos) {
            settings[entry.substr(0, equals)] = entry.substr(equals + 1);
        } else if (inherited.contains(entry)) {
            settings[entry] = inherited.at(entry);
        } else {
            throw Error(status_usage, "-x {0}: that variable is not set. Export it, or write -x {0}=VALUE.",
                        entry);
        }
    }
    if (options.check) {
        settings["SHMEM_CHECK"] = std::string("1");
    }
    if (options.races) {
        settings["SHMEM_RACES"] = std::string("1");
    }
    if (options.late_delivery) {
        settings["SHMEM_LATE_DELIVERY"] = std::to_string(*options.late_delivery);
    }
    if (options.profile) {
        // PE 0 may start elsewhere, or behind a script that changes directory.
        std::error_code error;
        const std::filesystem::path whole = std::filesystem::absolute(*options.profile, error);
        settings["SHMEM_PROFILE"] = error ? *options.profile : whole.string();
    }
    if (options.trace) {
        if (!settings.contains("SHMEM_PROFILE")) {
            throw Error(status_usage, "--trace adds a timeline to a profile. Give --profile DIR too.");
        }
        settings["SHMEM_TRACE"] = std::string("1");
    }
    if (options.virtual_nodes) {
        settings["SHMEM_VIRTUAL_NODES"] = std::to_string(*options.virtual_nodes);
    }
    return settings;
}

Environment local_environment(const Options& options, Environment inherited) {
    Environment environment = job_settings(options, inherited);
    std::erase_if(inherited, [](const auto& variable) { return belongs_to_outer_job(variable.first); });
    environment.merge(inherited);
    environment.insert_or_assign(served_marker, std::string("1"));
    if (options.directory) {
        environment["PWD"] = *options.directory;
    }
    return environment;
}

Environment open_mpi_defaults(const std::string& directory, bool oversubscribed) {
    return {// Version 4 otherwise concludes that it has no launcher, and every rank runs alone.
            {"OMPI_MCA_schizo", "^orte"},
            // As mpirun does. A rank that waits then yields, where it would spin through its time slice.
            {"OMPI_MCA_mpi_oversubscribe", oversubscribed ? "1" : "0"},
            // A rank that is killed would leave its segment in /dev/shm. Version 5 has renamed the setting.
            {"OMPI_MCA_btl_vader_backing_directory", directory},
            {"OMPI_MCA_btl_sm_backing_directory", directory}};
}

std::string value_of(const Environment& environment, std::string_view name) {
    const auto found = environment.find(name);
    return found == environment.end() ? std::string() : found->second;
}

} // namespace isoshmem::oshrun
