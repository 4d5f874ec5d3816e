// oshinfo: prints the versions of Isoshmem and what it uses, and every setting with its value and help.
#include "base/error.hpp"
#include "base/settings.hpp"
#include "fabric/ofi/start.hpp"
#include "fabric/ucx/start.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <hwloc.h>
#include <pmix.h>

#include <cstdlib>

namespace {

std::string version_or(std::string (*version)(), const char* absence) {
    try {
        return version();
    } catch (const isoshmem::Error&) {
        return absence;
    }
}

int run(int argc, char** argv) {
    CLI::App app(
        "Prints the versions of Isoshmem and what it uses, and every setting with its value and help.");
    app.set_version_flag("--version", "oshinfo (Isoshmem) " ISOSHMEM_VERSION);
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : 2;
    }

    const isoshmem::Settings settings = isoshmem::read_settings(std::getenv);
    fmt::print(
        "Isoshmem {}, OpenSHMEM 1.6\nUCX: {}\nlibfabric: {}\nPMIx: {}\nhwloc: {}\n\n{}", ISOSHMEM_VERSION,
        version_or(isoshmem::fabric::version_of_ucx, "not found, so jobs cannot use InfiniBand or RoCE"),
        version_or(isoshmem::fabric::version_of_libfabric,
                   "not found, so jobs cannot use Slingshot, Omni-Path or EFA"),
        PMIx_Get_version(), HWLOC_VERSION, isoshmem::describe_settings(settings));
    return 0;
}

} // namespace

int main(int argc, char** argv) {
    try {
        return run(argc, argv);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "oshinfo: %s\n", error.what());
        return 1;
    }
}
