#include "oshverify/report.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace isoshmem::oshverify {
namespace {

const char* name_of(shmemx_route_t route) {
    constexpr std::array names{"none", "direct", "rma", "am", "cma"};
    return names.at(route);
}

std::string_view or_else(std::string_view text, std::string_view otherwise) {
    return text.empty() ? otherwise : text;
}

} // namespace

bool Report::has_passed() const {
    return std::ranges::all_of(checks, [](const Check& check) { return check.failures == 0; });
}

std::string Report::as_text() const {
    std::string text = fmt::format("Isoshmem {}: {} PEs on {} node{}\n", ISOSHMEM_VERSION, pes, nodes,
                                   nodes == 1 ? "" : "s");
    text += fmt::format(
        "Network: {}\nUCX: {}\nRDMA devices: {}\nLink from PE 0 to PE {}: {}\nRoutes: data {}, atomics "
        "{}\nAtomic policy: {}\n\n",
        network_choice, or_else(network.ucx_version, "not needed"), or_else(network.rdma_devices, "none"),
        target, or_else(network.link, "shared memory"), name_of(data_route), name_of(atomic_route),
        network.atomic_policy);
    for (const Check& check : checks) {
        text += fmt::format("{:<8}{:<10}{}\n", check.failures == 0 ? "ok" : "FAILED", check.name,
                            check.guarantee);
        if (check.failures != 0) {
            text += fmt::format("{:18}{} of {} trials failed. {}\n", "", check.failures, check.trials,
                                check.remedy);
        }
    }
    text += measurements.empty() ? "" : fmt::format("\nFrom PE 0 to PE {}:\n", target);
    for (const Measurement& measurement : measurements) {
        text += fmt::format("  {:<36}{:>12.3f} {}\n", measurement.name, measurement.value, measurement.unit);
    }
    text += '\n';
    for (const std::string& warning : warnings) {
        text += fmt::format("Warning: {}\n", warning);
    }
    return text + (has_passed()
                       ? "All checks passed.\n"
                       : "A check failed. Programs may give wrong results until its remedy is applied.\n");
}

std::string Report::as_json() const {
    using Json = nlohmann::ordered_json;
    Json json{{"format", "isoshmem-verify"},
              {"version", 1},
              {"library_version", ISOSHMEM_VERSION},
              {"passed", has_passed()},
              {"pes", pes},
              {"nodes", nodes},
              {"network",
               {{"target", target},
                {"choice", network_choice},
                {"ucx", network.ucx_version},
                {"rdma_devices", network.rdma_devices},
                {"link", network.link},
                {"data_route", name_of(data_route)},
                {"atomic_route", name_of(atomic_route)},
                {"atomic_policy", network.atomic_policy}}},
              {"warnings", warnings},
              {"checks", Json::array()},
              {"measurements", Json::array()}};
    for (const Check& check : checks) {
        json["checks"].push_back({{"name", check.name},
                                  {"guarantee", check.guarantee},
                                  {"passed", check.failures == 0},
                                  {"trials", check.trials},
                                  {"failures", check.failures},
                                  {"remedy", check.failures != 0 ? check.remedy : ""}});
    }
    for (const Measurement& measurement : measurements) {
        json["measurements"].push_back(
            {{"name", measurement.name}, {"value", measurement.value}, {"unit", measurement.unit}});
    }
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace isoshmem::oshverify
