#include "soak/trial.hpp"

#include "harness/process.hpp"

#include <fmt/format.h>

#include <cmath>
#include <csignal>
#include <random>

namespace isoshmem::test::soak {
namespace {

using namespace std::chrono_literals;

// The standard fixes what the engine gives, but not what its distributions do.
class Dice {
public:
    explicit Dice(std::uint64_t seed) : engine_(seed) {}

    int from(int least, int most) {
        return least + static_cast<int>(engine_() % static_cast<std::uint64_t>(most - least + 1));
    }

    /// Each order of magnitude is as likely as another.
    std::size_t magnitude(double least, double most) {
        return static_cast<std::size_t>(least * std::pow(most / least, from(0, 1000) / 1000.0));
    }

    template <class T>
    T one_of(std::initializer_list<T> choices) {
        return std::data(choices)[from(0, static_cast<int>(choices.size()) - 1)];
    }

private:
    std::mt19937_64 engine_;
};

void choose_moment(Trial& trial, Dice& dice) {
    trial.stage = static_cast<Stage>(dice.from(0, static_cast<int>(Stage::exit)));
    trial.announcements = trial.stage == Stage::launch ? 0 : dice.from(1, trial.layout.pes);
    const bool starts_network = trial.stage == Stage::init && trial.layout.nodes > 1;
    const double longest = starts_network ? 200'000 : trial.stage == Stage::exit ? 5'000 : 25'000;
    trial.delay = std::chrono::microseconds(dice.magnitude(longest / 100, longest));
}

void choose_shortage(Trial& trial, Dice& dice, bool has_cgroup) {
    trial.target = dice.one_of({Target::pe, Target::pe, Target::supervisor, Target::job});
    const bool in_all = trial.target == Target::job;
    if (trial.stage > Stage::more_work) {
        trial.stage = Stage::init; // Little is acquired later.
    }
    if (trial.fault == Fault::descriptors) {
        trial.allowance =
            static_cast<std::size_t>(in_all ? 3 * trial.layout.pes + dice.from(30, 40) : dice.from(0, 9));
    } else if (trial.fault == Fault::address_space) {
        trial.allowance = in_all ? dice.magnitude(2e7, 8e9) : dice.magnitude(1e4, 2e9);
    } else {
        trial.allowance = in_all ? dice.magnitude(1e6, 1e8) : dice.magnitude(1e4, 5e7);
        trial.by_cgroup = has_cgroup && dice.from(0, 1) == 0;
        if (trial.by_cgroup) {
            trial.target = Target::pe;
            trial.allowance = dice.magnitude(1e4, 2e6);
        }
    }
    if (sanitized && trial.fault != Fault::descriptors) {
        trial.fault = Fault::pause; // A sanitizer's shadow memory fits under no limit.
        trial.target = Target::pe;
    }
}

} // namespace

Trial Trial::from(std::uint64_t seed, bool has_cgroup) {
    Dice dice(seed);
    Trial trial;
    trial.seed = seed;
    trial.route = seed % route_names.size();
    trial.fault = static_cast<Fault>(seed % fault_names.size());
    const int pes = dice.from(2, 4);
    trial.layout = {std::array{Network::direct, Network::am, Network::rma}.at(trial.route), pes,
                    trial.route == 0 ? 1 : dice.from(2, pes)};
    trial.pe = dice.from(0, pes - 1);
    trial.pause = std::chrono::milliseconds(dice.magnitude(10, 1500));
    choose_moment(trial, dice);

    switch (trial.fault) {
    case Fault::kill_pe:
        trial.signal = dice.one_of({SIGKILL, SIGKILL, SIGTERM, SIGABRT});
        trial.pause = {};
        break;
    case Fault::stop_pe:
        if (trial.layout.nodes > 1) {
            trial.peer_timeout = 3s;
        }
        trial.timeout =
            trial.peer_timeout && trial.stage >= Stage::work && trial.stage < Stage::exit ? 14s : 4s;
        break;
    case Fault::kill_launcher:
        trial.target = dice.one_of({Target::oshrun, Target::supervisor});
        trial.signal = dice.one_of({SIGKILL, SIGKILL, SIGKILL, SIGTERM, SIGINT, SIGHUP});
        trial.pause *= dice.from(0, 1);
        break;
    case Fault::pause:
        trial.target = dice.one_of({Target::pe, Target::oshrun, Target::supervisor});
        break;
    default:
        choose_shortage(trial, dice, has_cgroup);
    }
    return trial;
}

std::string Trial::describe() const {
    const std::array<std::string, 4> targets{fmt::format("PE {}", pe), "oshrun", "the supervisor", "the job"};
    std::string text = fmt::format("seed {}, {}: {}, aimed at {}", seed, layout.name(),
                                   fault_names.at(static_cast<std::size_t>(fault)),
                                   targets.at(static_cast<std::size_t>(target)));
    if (signal != 0) {
        text += fmt::format(", signal {}", signal);
    }
    if (is_shortage()) {
        text += fmt::format(", leaving {}{}", allowance, by_cgroup ? " in a cgroup" : "");
    }
    if (target == Target::job) {
        return text;
    }
    return text + fmt::format(", {} us after {}", delay.count(),
                              stage == Stage::launch
                                  ? "the launch"
                                  : fmt::format("{} x '{}'", announcements, announcement_of(stage)));
}

} // namespace isoshmem::test::soak
