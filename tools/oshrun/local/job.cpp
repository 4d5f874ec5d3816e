#include "oshrun/local/job.hpp"

#include "oshrun/local/guard.hpp"
#include "oshrun/local/job_outcome.hpp"
#include "oshrun/local/output.hpp"
#include "oshrun/local/pmix_server.hpp"
#include "oshrun/local/process_tree.hpp"
#include "oshrun/local/processes.hpp"
#include "oshrun/local/status_query.hpp"
#include "oshrun/local/topology.hpp"
#include "oshrun/path_search.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <climits>

namespace isoshmem::oshrun {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Clock::time_point never = Clock::time_point::max();
constexpr auto time_to_obey_sigterm = 750ms;
constexpr auto default_grace_period = 30s;
constexpr auto process_check_interval = 50ms;
// One request can arrive twice, as when it goes to oshrun and to its process group, or to both of its
// processes.
constexpr auto time_between_two_requests = 200ms;
constexpr auto file_check_interval = 1s;
constexpr auto time_to_drain_in_a_hurry = 500ms;

class Supervisor {
public:
    Supervisor(const Options& options, const std::vector<std::string>& files, const Charge& charge)
        : options_(options), files_(files), charge_(charge),
          signals_(checked(signalfd(-1, &charge.signals, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd")),
          server_(options.pes, charge.directory, topology_), output_(options.tag_output),
          outcome_(options.pes), status_query_(options.pes) {}

    int run(Environment environment) {
        const Machine machine = topology_.usable_machine(options_.binding);
        environment.merge(open_mpi_defaults(charge_.directory, options_.pes > count_cores(machine)));
        if (options_.timeout) {
            time_limit_ = Clock::now() + std::chrono::ceil<Clock::duration>(*options_.timeout);
        }
        start_pes(environment, plan_binding(machine, options_.pes, options_.binding, options_.cores_per_pe));
        watch();
        end_processes();
        return conclude();
    }

private:
    void start_pes(const Environment& shared, const std::vector<Cpus>& binding) {
        try {
            for (int pe = 0; pe < options_.pes && !outcome_.ending(); ++pe) {
                Environment environment = server_.environment_for(pe);
                environment.insert(shared.begin(), shared.end());
                Descriptor out = output_.connect(pe, STDOUT_FILENO);
                Descriptor err = output_.connect(pe, STDERR_FILENO);
                const std::size_t program = program_of(options_, pe);
                processes_.start(pe,
                                 Executable(files_[program], options_.programs[program].command, environment),
                                 binding[static_cast<std::size_t>(pe)], std::move(out), std::move(err));
                take_news();
            }
        } catch (const Error& error) {
            outcome_.launcher_failed(error.status(), error.what());
        }
        // The PEs stay in the guard's process group, where the terminal's input and keys reach them. We
        // leave it, to survive a SIGKILL sent to the whole group.
        setpgid(0, 0);
        output_.start();
    }

    // Returns when every process has gone, or those that are left have had their grace.
    void watch() {
        Clock::time_point deadline = never;
        while (processes_.any_left() && Clock::now() < deadline) {
            if (const auto grace = outcome_.grace()) {
                share_outcome();
                deadline = std::min(deadline, Clock::now() + *grace);
            }
            await_news(deadline);
        }
        outcome_.note_stopped(processes_.stopped_pes());
        outcome_.settle();
        share_outcome();
    }

    void share_outcome() const {
        const std::optional<Ending>& ending = outcome_.ending();
        charge_.outcome.write(ending ? ending->status : 0, ending ? ending->message : "");
    }

    void end_processes() {
        if (!processes_.any_left()) {
            return;
        }
        const Clock::time_point start = Clock::now();
        std::vector<pid_t> heeding = processes_.ask_to_end(stop_signal_, stop_came_from_terminal_);
        if (stop_status_ != 0) {
            await_checkpoints(std::move(heeding));
        }
        while (processes_.any_left() && !must_end_now_ && Clock::now() < start + time_to_obey_sigterm) {
            await_news(start + time_to_obey_sigterm);
        }
        processes_.signal_pes(SIGKILL);
        kill_descendants();
    }

    // A PE that has aborted does nothing more, but waits to be killed.
    void await_checkpoints(std::vector<pid_t> heeding) {
        const std::chrono::duration<double> period = options_.grace_period.value_or(default_grace_period);
        const Clock::time_point start = Clock::now();
        const Clock::time_point deadline = start + std::chrono::ceil<Clock::duration>(period);
        while (processes_.any_left() && std::ssize(heeding) > aborts_ && !has_global_exit_ &&
               !must_end_now_ && getppid() == charge_.guard) {
            if (Clock::now() >= std::max(deadline, start + time_to_obey_sigterm)) {
                return outcome_.note_grace_period_over(period);
            }
            await_news(Clock::now() + process_check_interval);
            std::erase_if(heeding, [](pid_t pid) { return kill(pid, 0) != 0; });
        }
    }

    // A slow reader, such as a pager, gets all of the output, unless we have been told to stop.
    int conclude() {
        const std::optional<Ending>& ending = outcome_.ending();
        const bool guard_is_alive = getppid() == charge_.guard;
        output_.finish(ending && guard_is_alive ? ending->message : "");
        Clock::time_point deadline = never;
        while (!output_.finished() && Clock::now() < deadline) {
            if (stop_status_ != 0) {
                deadline = std::min(deadline, Clock::now() + time_to_drain_in_a_hurry);
            }
            await_news(deadline);
        }
        charge_.outcome.note_message_printed();

        if (ending && ending->status != 0) {
            return ending->status;
        }
        if (const int error = output_.write_error(); error != 0) {
            const Error failure = cannot_write(error);
            return error == EPIPE ? failure.status() : report(failure);
        }
        return output_.finished() ? 0 : stop_status_;
    }

    void await_news(Clock::time_point deadline) {
        pollfd watched[] = {{.fd = signals_.number(), .events = POLLIN, .revents = 0},
                            {.fd = server_.news().descriptor(), .events = POLLIN, .revents = 0},
                            {.fd = output_.news().descriptor(), .events = POLLIN, .revents = 0}};
        const auto wait = std::chrono::ceil<std::chrono::milliseconds>(
            std::min({deadline, time_limit_, next_file_check_, status_query_.deadline()}) - Clock::now());
        poll(watched, std::size(watched),
             static_cast<int>(std::clamp<std::int64_t>(wait.count(), 0, INT_MAX)));
        take_news();
    }

    void take_news() {
        take_signals();
        take_news_of_pes();
        if (output_.news().answer() && output_.write_error() != 0) {
            const Error failure = cannot_write(output_.write_error());
            outcome_.launcher_failed(failure.status(), failure.what());
        }
        if (options_.timeout && Clock::now() >= time_limit_) {
            time_limit_ = never;
            timed_out_ = true;
            start_status_query();
        }
        if (Clock::now() >= next_file_check_) {
            check_spare_files();
        }
        if (status_query_.is_over(Clock::now())) {
            report_statuses(status_query_.close(processes_.stopped_pes()));
        }
    }

    // When PMIx has no descriptor for a connection, it closes its listening socket and does not tell us. That
    // frees one, so it takes two to show that PEs can still join.
    void check_spare_files() {
        if (outcome_.all_have_connected()) {
            next_file_check_ = never;
            return;
        }
        next_file_check_ = Clock::now() + file_check_interval;
        const Descriptor first(eventfd(0, EFD_CLOEXEC));
        if (const Descriptor second(eventfd(0, EFD_CLOEXEC)); !second) {
            outcome_.launcher_failed(
                status_failed,
                fmt::format(
                    "cannot accept the PEs' connections: {}. Raise the limit on open files (ulimit -n), "
                    "or start fewer PEs.",
                    std::strerror(errno)));
        }
    }

    void start_status_query() {
        status_query_.open(Clock::now());
        server_.inquire();
    }

    void report_statuses(const std::string& lines) {
        if (!timed_out_) {
            return output_.say(lines.empty() ? "oshrun: no PE is between shmem_init and its exit."
                                             : "oshrun: the PEs are here:" + lines);
        }
        stop_status_ = status_timed_out;
        stop_time_ = Clock::now();
        outcome_.launcher_failed(
            status_timed_out,
            fmt::format("the job timed out after {:g} s. If it needs longer, raise --timeout.{}",
                        options_.timeout.value_or(0s).count(), lines));
    }

    void take_signals() {
        signalfd_siginfo info{};
        while (read(signals_.number(), &info, sizeof info) > 0) {
            const auto signal = static_cast<int>(info.ssi_signo);
            if (signal == SIGUSR1) {
                start_status_query();
            } else if (signal == SIGUSR2) {
                processes_.signal_pes(signal);
            } else if (signal != SIGCHLD) {
                take_request_to_stop(signal, info.ssi_code == SI_QUEUE && info.ssi_int == from_terminal);
            }
        }
    }

    void take_request_to_stop(int signal, bool came_from_terminal) {
        if (stop_status_ == 0) {
            stop_status_ = status_signal_base + signal;
            stop_signal_ = signal;
            stop_came_from_terminal_ = came_from_terminal;
            stop_time_ = Clock::now();
        }
        must_end_now_ = must_end_now_ || Clock::now() > stop_time_ + time_between_two_requests;
        outcome_.interrupted(signal);
    }

    // The order here is that of cause and effect. Whatever a PE told the server, it told before it ended;
    // and a PE that was already dying when another reported trouble is the likelier origin.
    void take_news_of_pes() {
        std::vector<Exit> exits = processes_.reap();
        std::vector<ClientEvent> events = server_.take_events();
        const auto is_abort = [](const ClientEvent& event) {
            return event.kind == ClientEvent::Kind::aborted;
        };
        if (!outcome_.ending() && std::ranges::any_of(events, is_abort)) {
            std::ranges::move(processes_.reap_exiting(), std::back_inserter(exits));
            std::ranges::move(server_.take_events(), std::back_inserter(events));
        }
        if (!exits.empty() && !outcome_.ending()) {
            check_spare_files(); // with PMIx 6, a PE that was turned away fails at once
        }
        const auto has_ended = [&exits](int pe) {
            return std::ranges::find(exits, pe, &Exit::pe) != exits.end();
        };
        const auto is_survivors_report = [&](const ClientEvent& event) {
            return is_abort(event) && !has_ended(event.pe);
        };
        const auto was_killed = [](const Exit& exit) { return WIFSIGNALED(exit.wait_status); };
        const auto record_those = [this](const auto& news, const auto& is_chosen) {
            for (const auto& item : news) {
                if (is_chosen(item)) {
                    record(item);
                }
            }
        };
        record_those(events, std::not_fn(is_survivors_report));
        record_those(exits, was_killed);
        record_those(exits, std::not_fn(was_killed));
        record_those(events, is_survivors_report);
    }

    void record(const ClientEvent& event) {
        switch (event.kind) {
        case ClientEvent::Kind::connected:
            outcome_.connected(event.pe);
            status_query_.connected(event.pe);
            break;
        case ClientEvent::Kind::finalized:
            outcome_.finalized(event.pe);
            status_query_.finalized(event.pe);
            break;
        case ClientEvent::Kind::answered:
            status_query_.answered(event.pe, event.message);
            break;
        case ClientEvent::Kind::aborted:
            outcome_.aborted(event.pe, event.status, event.message);
            ++aborts_;
            has_global_exit_ = has_global_exit_ || event.message.empty();
            break;
        }
    }

    void record(const Exit& exit) {
        status_query_.ended(exit.pe);
        if (const int error = processes_.exec_error(); error != 0) {
            const Error failure = cannot_execute(files_[program_of(options_, exit.pe)], error);
            outcome_.launcher_failed(failure.status(), failure.what());
        }
        if (WIFSIGNALED(exit.wait_status)) {
            outcome_.killed(exit.pe, WTERMSIG(exit.wait_status));
        } else {
            outcome_.exited(exit.pe, WEXITSTATUS(exit.wait_status));
        }
    }

    // When the reader of a pipe has seen enough, we end as silently as any filter.
    static Error cannot_write(int error_number) {
        if (error_number == EPIPE) {
            return {status_signal_base + SIGPIPE, ""};
        }
        return {status_failed, "cannot write the job's output: {}. Make room, or send it elsewhere.",
                std::strerror(error_number)};
    }

    const Options& options_;
    const std::vector<std::string>& files_;
    const Charge& charge_;
    Descriptor signals_;
    Topology topology_;
    PmixServer server_;
    Processes processes_;
    OutputForwarder output_;
    JobOutcome outcome_;
    StatusQuery status_query_;
    bool timed_out_ = false;
    Clock::time_point time_limit_ = never;
    Clock::time_point next_file_check_ = Clock::now() + file_check_interval;
    int stop_status_ = 0; ///< Set once a signal or the time limit has told us to stop.
    Clock::time_point stop_time_ = never;
    int stop_signal_ = SIGTERM;
    bool stop_came_from_terminal_ = false;
    bool must_end_now_ = false;
    int aborts_ = 0;
    bool has_global_exit_ = false; ///< All PEs have then run their exit handlers.
};

} // namespace

int run_job(const Options& options, const std::vector<std::string>& files, const Environment& environment) {
    raise_descriptor_limit(options.pes);
    return run_guarded([&](const Charge& charge) {
        Supervisor supervisor(options, files, charge);
        leave(charge, supervisor.run(environment));
    });
}

} // namespace isoshmem::oshrun
