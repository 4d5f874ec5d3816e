#include "liveness/departure.hpp"

#include "collectives/collectives.hpp"

namespace isoshmem {
namespace {

/// The lowest PE that is exiting, and the lowest that called finalize; n_pes for none.
struct Departures {
    int exiting;
    int finalizing;

    static Departures merged(Departures left, Departures right) {
        return {std::min(left.exiting, right.exiting), std::min(left.finalizing, right.finalizing)};
    }
};

} // namespace

void await_departure_of_all(Group& everyone, Departure departure, StallDetector& stalls) {
    const int me = everyone.rank();
    const int none = everyone.size();
    if (departure != Departure::finalize && everyone.size() > 1) {
        stalls.note_leaving(departure == Departure::exit);
    }
    const Departures all = reduce_value(
        everyone, Signature::Kind::finalize,
        Departures{departure == Departure::exit ? me : none, departure == Departure::finalize ? me : none});
    stalls.stop();
    if (all.exiting != none && all.finalizing != none) {
        blame_for_leaving(all.exiting, fmt::format("PE {} needs it in shmem_finalize", all.finalizing));
    }
}

} // namespace isoshmem
