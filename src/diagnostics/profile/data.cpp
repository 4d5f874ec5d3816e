#include "diagnostics/profile/data.hpp"

#include "base/error.hpp"

#include <nlohmann/json.hpp>

namespace isoshmem {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourcePlace, function, file, line, operation)
}

namespace isoshmem::profile {

// The long tables of numbers travel as byte strings, since a JSON value for each number would multiply the
// memory.
template <class Row>
    requires std::is_trivially_copyable_v<Row>
void to_json(nlohmann::json& value, const std::vector<Row>& rows) {
    const auto* const bytes = reinterpret_cast<const std::uint8_t*>(rows.data());
    value = nlohmann::json::binary(std::vector(bytes, bytes + std::span(rows).size_bytes()));
}

template <class Row>
    requires std::is_trivially_copyable_v<Row>
void from_json(const nlohmann::json& value, std::vector<Row>& rows) {
    rows.resize(value.get_binary().size() / sizeof(Row));
    std::copy_n(value.get_binary().data(), std::span(rows).size_bytes(),
                reinterpret_cast<std::uint8_t*>(rows.data()));
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Volume, operations, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, calls, bytes, time, peer_wait, transfer_wait, longest, round_trips,
                                   round_trip_time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Site, routine, place, tally, targets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MemoryUse, name, volumes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Totals, recorded, profiler, threads, untraced_calls, sizes, routes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PeProfile, totals, sites, traffic, events, memory)

std::vector<std::byte> encode(const PeProfile& profile) {
    const std::vector<std::uint8_t> cbor = nlohmann::json::to_cbor(profile);
    const std::span bytes = std::as_bytes(std::span(cbor));
    return {bytes.begin(), bytes.end()};
}

PeProfile decode(std::span<const std::byte> bytes) {
    const auto* const cbor = reinterpret_cast<const std::uint8_t*>(bytes.data());
    try {
        return nlohmann::json::from_cbor(cbor, cbor + bytes.size()).get<PeProfile>();
    } catch (const nlohmann::json::exception& error) {
        fail("a PE's measurements cannot be read ({}). Install the same version of Isoshmem on every node.",
             error.what());
    }
}

} // namespace isoshmem::profile
