#include "diagnostics/races/shared_state.hpp"

#include "collectives/collectives.hpp"
#include "heap/memory_file.hpp"
#include "job/machine.hpp"

#include <thread>

namespace isoshmem::races {
namespace {

struct Offer {
    SharedFile file;
    std::uint64_t machine;

    static Offer merged(const Offer& left, const Offer& right) { return left.file ? left : right; }
};

/// Collective. Zeros that all PEs share.
Mapping map_on_all(Group& world, std::size_t size) {
    size = round_up(size, page_size());
    Descriptor file;
    Offer offer{};
    if (world.rank() == 0) {
        file = create_memory_file("isoshmem-races");
        resize_memory_file(file, size);
        offer = {describe_file(file), machine_key()};
    }
    offer = reduce_value(world, Signature::Kind::check, offer);
    if (!file && offer.machine == machine_key() && leads_to_memory_file(offer.file)) {
        file = open_shared_file(offer.file);
    }
    const int stranger =
        reduce_value(world, Signature::Kind::check, Least<int>{file ? world.size() : world.rank()}).value;
    if (stranger != world.size()) {
        fail("the race detector needs memory that all PEs share, and PE {} cannot map PE 0's. Run the job on "
             "one "
             "host; --virtual-nodes gives it the routes of several.",
             stranger);
    }
    Mapping mapping = Mapping::reserve(size, 0);
    map_file_at(mapping.data(), size, file);
    return mapping;
}

// It stays mapped after finalize.
struct Exits {
    std::atomic<int> count;
};

constinit Exits* exits = nullptr;
constinit int expected_exits = 0;

} // namespace

void await_exit_of_all() {
    const Clock::time_point deadline = Clock::now() + std::chrono::minutes(1);
    for (++exits->count; exits->count < expected_exits && Clock::now() < deadline;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
}

SharedState::SharedState(Group& world, std::optional<std::size_t> shadow_size) {
    if (world.size() > max_pes) {
        fail("the race detector takes at most {} PEs, and this job has {}. Run it with fewer.", max_pes,
             world.size());
    }
    const auto pes = static_cast<std::size_t>(world.size());
    const Least<std::size_t> wanted{round_down(shadow_size.value_or(usable_memory() / 4 / pes), cache_line)};
    shadow_size_ = reduce_value(world, Signature::Kind::check, wanted).value;
    mapping_ = map_on_all(world, sizeof(Header) + pes * shadow_size_);
    for (std::size_t pe = 0; pe < pes; ++pe) {
        shadows_.emplace_back(std::span(mapping_.data() + sizeof(Header) + pe * shadow_size_, shadow_size_));
    }

    // Never destroyed, since it is needed after the destructors.
    static Mapping& exit_page = *new Mapping;
    exit_page = map_on_all(world, sizeof(Exits));
    exits = reinterpret_cast<Exits*>(exit_page.data());
    expected_exits = world.size();
}

} // namespace isoshmem::races
