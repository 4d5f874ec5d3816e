#include "job/launcher.hpp"

#include "base/error.hpp"
#include "job/bootstrap/pmi.hpp"
#include "job/bootstrap/pmix.hpp"
#include "job/launch_environment.hpp"
#include "job/rank_claim.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstring>

namespace isoshmem {
namespace {

// Neither is destroyed at exit, since exit handlers use them.
std::atomic<Launcher*> from_environment = nullptr;
std::atomic<Launcher*> replacement = nullptr;

// A second try could crash PMIx.
std::atomic<bool> tried_to_connect = false;

Launcher* current() {
    Launcher* const preferred = replacement;
    return preferred != nullptr ? preferred : from_environment.load();
}

std::unique_ptr<Bootstrap> connect_to_launcher() {
    tried_to_connect = true;
    const RankClaim claim = claim_rank();
    if (claim.pmix) {
        return connect_by_pmix();
    }
    if (claim.pmi) {
        std::unique_ptr<Bootstrap> by_library = connect_by_pmi2();
        return by_library ? std::move(by_library) : connect_by_pmi1();
    }
    if (claim.rival != 0) {
        fail("process {} is this rank already, and a rank runs one OpenSHMEM program at a time. Run the "
             "programs "
             "one after another, or launch each on its own.",
             claim.rival);
    }
    if (!claim.is_child_of_a_pe) {
        refuse_unknown_launcher();
    }
    return std::make_unique<Bootstrap>();
}

} // namespace

Launcher& Launcher::instance() {
    if (current() == nullptr) {
        from_environment = new Launcher(connect_to_launcher());
    }
    return *current();
}

void Launcher::replace(std::unique_ptr<Bootstrap> bootstrap) {
    claim_rank(); // the host program speaks for the rank, so no child may
    delete replacement.exchange(bootstrap ? new Launcher(std::move(bootstrap)) : nullptr);
}

void Launcher::forget() {
    from_environment = nullptr;
    replacement = nullptr;
    drop_rank_claim();
}

void Launcher::abort(int status, const std::string& line) {
    // Only these two: another thread may hold a stream for good, as one that reads stdin does.
    std::fflush(stdout);
    std::fflush(stderr);
    if (under_oshrun() && !tried_to_connect) {
        try {
            instance();                   // so that a line which every PE has appears once
        } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the line is printed instead
        }
    }
    Launcher* const launcher = current();
    launcher != nullptr ? launcher->bootstrap_->abort(status, line) : Bootstrap().abort(status, line);
    _exit(status);
}

void Launcher::disconnect() {
    if (const Launcher* const launcher = from_environment) {
        launcher->bootstrap_->disconnect();
    }
}

bool Launcher::barrier_at_exit() const {
    if (this != from_environment) {
        return n_pes() == 1; // the host program's exchange is gone
    }
    try {
        barrier({});
        return true;
    } catch (const Error&) {
        return false; // a PE has died, or MPI_Finalize has closed the connection
    }
}

Launcher::Round Launcher::put(std::span<const std::byte> bytes) {
    bootstrap_->publish(std::to_string(rounds_), bytes);
    return rounds_++;
}

std::vector<std::byte> Launcher::look_up(Round round, int pe) const {
    return bootstrap_->look_up(std::to_string(round), pe);
}

// Each look-up is a round trip to the server. So in all but small jobs the values go up a tree, whose root
// then publishes all of them, and no PE makes more than a few dozen look-ups.
void Launcher::allgather(std::span<std::byte> values, std::size_t value_size,
                         std::optional<Round> published) {
    constexpr int most_pes_looking_up_all = 4;
    constexpr int fan_in = 16;
    const auto subtree = [&](int root, int size) {
        return values.subspan(static_cast<std::size_t>(root) * value_size,
                              static_cast<std::size_t>(std::min(size, n_pes() - root)) * value_size);
    };
    const auto publish = [&](int size) {
        const Round round = put(my_pe() % size == 0 ? subtree(my_pe(), size) : values.first(0));
        fence();
        return round;
    };
    Round round = published ? *published : publish(1);
    if (n_pes() <= most_pes_looking_up_all || bootstrap_->look_ups_are_local) {
        for (int pe = (my_pe() + 1) % n_pes(); pe != my_pe(); pe = (pe + 1) % n_pes()) {
            look_up(round, pe, subtree(pe, 1));
        }
        return;
    }
    for (int size = 1; size < n_pes(); round = publish(size *= fan_in)) {
        for (int child = my_pe() + size;
             my_pe() % (size * fan_in) == 0 && child < std::min(my_pe() + size * fan_in, n_pes());
             child += size) {
            look_up(round, child, subtree(child, size));
        }
    }
    if (my_pe() != 0) {
        look_up(round, 0, values);
    }
}

void Launcher::look_up(Round round, int pe, std::span<std::byte> bytes) const {
    const std::vector<std::byte> found = look_up(round, pe);
    if (found.size() != bytes.size()) {
        fail("SHMEM_VIRTUAL_NODES or the version of Isoshmem differs on PE {}. Give every PE the same.", pe);
    }
    std::memcpy(bytes.data(), found.data(), bytes.size());
}

} // namespace isoshmem
