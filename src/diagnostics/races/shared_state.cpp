#include "diagnostics/races/shared_state.hpp"

#include "collectives/collectives.hpp"
#include "heap/memory_file.hpp"
#include "job/machine.hpp"

namespace isoshmem::races {
namespace {

struct Offer {
    SharedFile file;
    std::uint64_t machine;

    static Offer merged(const Offer& left, const Offer& right) { return left.file ? left : right; }
};

struct FirstStranger {
    int pe;

    static FirstStranger merged(FirstStranger left, FirstStranger right) {
        return {std::min(left.pe, right.pe)};
    }
};

} // namespace

SharedState::SharedState(Group& world, std::size_t shadow_size) : lines_(shadow_size / sizeof(Shadow::Line)) {
    if (world.size() > max_pes) {
        fail("the race detector takes at most {} PEs, and this job has {}. Run it with fewer.", max_pes,
             world.size());
    }
    const std::size_t size = round_up(
        sizeof(Header) + static_cast<std::size_t>(world.size()) * lines_ * sizeof(Shadow::Line), page_size());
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
        reduce_value(world, Signature::Kind::check, FirstStranger{file ? world.size() : world.rank()}).pe;
    if (stranger != world.size()) {
        fail("the race detector needs memory that all PEs share, and PE {} cannot map PE 0's. Run the job on "
             "one "
             "host; --virtual-nodes gives it the routes of several.",
             stranger);
    }
    mapping_ = Mapping::reserve(size, 0);
    map_file_at(mapping_.data(), size, file);
}

} // namespace isoshmem::races
