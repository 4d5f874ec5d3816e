#include "oshrun/cli/options.hpp"

#include "oshrun/cli/foreign.hpp"
#include "oshrun/error.hpp"
#include "oshrun/number.hpp"

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>

namespace isoshmem::oshrun {
namespace {

constexpr double longest_timeout = 1e9;

int count_from(const char* option, const std::string& text) {
    const int count = number_in<int>(text).value_or(0);
    if (count < 1 || count > most_pes) {
        throw Error(status_usage, "{} takes a whole number from 1 to {}, not '{}'.", option, most_pes, text);
    }
    return count;
}

std::chrono::duration<double> timeout_from(const std::string& text) {
    const double seconds = number_in<double>(text).value_or(0);
    if (seconds > 0 && seconds <= longest_timeout) {
        return std::chrono::duration<double>(seconds);
    }
    throw Error(status_usage, "--timeout takes a positive number of seconds, such as 30 or 0.5, not '{}'.",
                text);
}

std::chrono::duration<double> grace_period_from(const std::string& text) {
    const double seconds = number_in<double>(text).value_or(-1);
    if (seconds >= 0 && seconds <= longest_timeout) {
        return std::chrono::duration<double>(seconds);
    }
    throw Error(status_usage, "--grace-period takes a number of seconds from 0, such as 120, not '{}'.",
                text);
}

template <typename Choice>
Choice choice_from(const char* option, const std::string& text,
                   const std::map<std::string, Choice>& choices) {
    if (const auto found = choices.find(text); found != choices.end()) {
        return found->second;
    }
    std::vector<std::string> names;
    names.reserve(choices.size());
    for (const auto& choice : choices) {
        names.push_back(choice.first);
    }
    throw Error(status_usage, "{} takes one of {}, not '{}'.", option, fmt::join(names, ", "), text);
}

void describe(CLI::App& app, Options& options) {
    using Text = const std::string&;
    const auto add = [&app](const char* names, const char* value, const char* help,
                            const std::function<void(Text)>& store) {
        // `each` sees every occurrence, so -x accumulates and for the others the last one counts.
        return app.add_option(names)->description(help)->type_name(value)->take_all()->each(store);
    };
    add("-n,--np", "N", "Start N PEs; by default one for each core, or each slot of the hosts",
        [&](Text text) { options.pes = count_from("-n", text); });
    // Open MPI's synonym is an option of its own, so that parse_options can tell it from srun's -c.
    add("-c", "N", "", [&](Text text) { options.pes = count_from("-c", text); })->group("");
    add("-N,--npernode", "K", "Start K PEs on each node",
        [&](Text text) { options.per_node = count_from("-N", text); });
    add("-x", "NAME[=VALUE]", "Give every PE this environment variable; may be repeated", [&](Text text) {
        if (text.empty() || text.front() == '=') {
            throw Error(status_usage, "-x takes NAME or NAME=VALUE, not '{}'.", text);
        }
        options.exports.push_back(text);
    });
    add("--wdir", "DIR", "Start the PEs in DIR", [&](Text text) {
        if (text.empty()) {
            throw Error(status_usage, "--wdir takes a directory, not an empty word.");
        }
        options.directory = std::filesystem::absolute(text).string();
    });
    add("--bind-to", "PART",
        "hwthread, core, numa, socket or none; by default each PE gets an equal share of the cores",
        [&](Text text) {
            options.binding = choice_from<Binding>("--bind-to", text,
                                                   {{"hwthread", Binding::hwthread},
                                                    {"core", Binding::core},
                                                    {"numa", Binding::numa},
                                                    {"socket", Binding::socket},
                                                    {"none", Binding::none}});
        });
    add("--cores-per-pe", "C", "Bind each PE to C cores of its own, for its threads",
        [&](Text text) { options.cores_per_pe = count_from("--cores-per-pe", text); });
    app.add_flag("--report-bindings", options.report_bindings, "Print each PE's CPUs on standard error");
    app.add_flag("--tag-output", options.tag_output, "Begin each line of output with the number of its PE");
    add("--timeout", "S", "End the job after S seconds",
        [&](Text text) { options.timeout = timeout_from(text); });
    add("--grace-period", "S", "After a signal or --timeout, give PEs that catch it S seconds; 30 by default",
        [&](Text text) { options.grace_period = grace_period_from(text); });
    add("--virtual-nodes", "K", "Split this machine into K nodes that talk over loopback",
        [&](Text text) { options.virtual_nodes = count_from("--virtual-nodes", text); });
    app.add_flag("--check", options.check,
                 "Stop at the program's first error or deadlock, and say where it is");
    app.add_flag("--races", options.races, "Report data races, such as a missing barrier, fence or quiet");
    // A flag, so that its optional value never takes the program's name.
    app.add_flag("--late-delivery{1}")
        ->description("Deliver late, early and out of order, to make races show; SEED varies the order")
        ->take_all()
        ->each([&](Text text) {
            options.late_delivery = number_in<int>(text);
            if (options.late_delivery.value_or(-1) < 0) {
                throw Error(status_usage, "--late-delivery takes a seed, a whole number from 0, not '{}'.",
                            text);
            }
        });
    add("--profile", "DIR", "Write a report of where the time and the traffic go to DIR", [&](Text text) {
        if (text.empty() || text.front() == '-') {
            throw Error(status_usage, "--profile takes a directory, as in --profile out, not '{}'.", text);
        }
        options.profile = text;
    });
    app.add_flag("--trace", options.trace, "With --profile, also write a timeline for Perfetto");
    add("-H,--host", "LIST", "Run on these hosts: a,b or, with slots, a:4,b:4",
        [&](Text text) { options.host_list = options.host_list ? *options.host_list + ',' + text : text; });
    add("--hostfile", "FILE", "Run on the hosts in FILE, one to a line",
        [&](Text text) { options.host_file = text; });
    app.add_flag("--round-robin", options.round_robin,
                 "Deal the PEs to the hosts in turn, and not in blocks");
    app.add_flag("--oversubscribe", options.oversubscribe, "Allow more PEs than the hosts have slots");
    add("--launcher", "NAME", "Start the PEs with srun, flux, prterun, mpirun or hydra, or here (local)",
        [&](Text text) {
            options.launcher = choice_from<Launcher>("--launcher", text,
                                                     {{"auto", Launcher::automatic},
                                                      {"local", Launcher::local},
                                                      {"srun", Launcher::srun},
                                                      {"prterun", Launcher::prterun},
                                                      {"mpirun", Launcher::mpirun},
                                                      {"hydra", Launcher::hydra},
                                                      {"flux", Launcher::flux}});
        });
    app.add_flag("--dry-run", options.dry_run, "Show what would be started, and start nothing");
    app.set_version_flag("-V,--version", "oshrun (Isoshmem) " ISOSHMEM_VERSION, "Print the version and exit");
}

class UsageFormatter : public CLI::Formatter {
public:
    UsageFormatter() { column_width(29); }
    std::string make_usage(const CLI::App*, std::string) const override {
        return "Usage: oshrun [options] program [arguments] [: -n N program [arguments]]...\n";
    }
    // CLI11 would show the default seed in its own notation, as {1}.
    std::string make_option_name(const CLI::Option* option, bool is_positional) const override {
        return option->check_lname("late-delivery") ? "--late-delivery[=SEED]"
                                                    : Formatter::make_option_name(option, is_positional);
    }
};

const CLI::Option* option_named(const CLI::App& app, const std::string& name) {
    return name.empty() ? nullptr : app.get_option_no_throw((name.size() == 1 ? "-" : "--") + name);
}

// Adds the option that `rest` begins with to `ours`, in a form that CLI11 cannot misread. Returns how many
// words it had.
std::size_t take_option(const CLI::App& app, std::span<const std::string> rest,
                        std::vector<std::string>& ours) {
    const std::string& word = rest.front();
    auto [spelling, given_name, value] = OptionWord(word);
    const CLI::Option* option = option_named(app, given_name);
    // -n4 and -xHOME hold a value. -npersocket and -xml are options that we lack.
    const auto is_lower = [](unsigned char letter) { return std::islower(letter) != 0; };
    if (option == nullptr && spelling.size() > 2 && std::ranges::none_of(spelling.substr(2), is_lower)) {
        option = option_named(app, OptionWord(spelling.substr(0, 2)).name);
        option = option != nullptr && option->get_items_expected_max() > 0 ? option : nullptr;
        value = word.substr(2);
    }
    if (option == nullptr) {
        throw Error(status_usage, "{} is not an option. See oshrun --help.", word);
    }

    const std::string name = option->get_lnames().empty() ? '-' + option->get_snames().front()
                                                          : "--" + option->get_lnames().front();
    if (option->get_items_expected_max() == 0) {
        ours.push_back(value ? fmt::format("{}={}", name, *value) : name);
        return 1;
    }
    if (!value && rest.size() == 1) {
        throw Error(status_usage, "{0} needs a value: {0} {1}.", word, option->get_type_name());
    }
    ours.insert(ours.end(), {name, value ? *value : rest[1]});
    return value ? 1 : 2;
}

// Takes options from `rest` into `translation`, and then a command, which CLI11 must not see. It ends at a
// ':', which stays in `rest`, unless it began with "--".
std::vector<std::string> take_command(const CLI::App& app, std::span<const std::string>& rest,
                                      Translation& translation) {
    while (!rest.empty() && rest.front().starts_with('-') && rest.front() != "--") {
        const std::size_t foreign = translate_option(rest, translation);
        rest = rest.subspan(foreign != 0 ? foreign : take_option(app, rest, translation.words));
    }
    const bool is_literal = !rest.empty() && rest.front() == "--";
    const auto end = is_literal ? rest.end() : std::ranges::find(rest, ":");
    std::vector<std::string> command(rest.begin() + (is_literal ? 1 : 0), end);
    rest = {end, rest.end()};
    return command;
}

// What follows a ':'. env applies the options that are this program's alone, under any launcher.
Program take_further_program(const CLI::App& app, std::span<const std::string>& rest) {
    Translation own;
    Program program{take_command(app, rest, own)};
    if (program.command.empty()) {
        throw Error(status_usage,
                    "no program follows a ':'. If the ':' is an argument, put -- before the program.");
    }
    std::vector<std::string> prefix{"env"};
    for (auto word = own.words.begin(); word != own.words.end(); word += 2) {
        if (*word == "--np" || *word == "-c") {
            program.pes = count_from("-n", word[1]);
        } else if (*word == "--wdir") {
            prefix.insert(prefix.begin() + 1, "--chdir=" + std::filesystem::absolute(word[1]).string());
        } else if (*word == "-x" && word[1].find('=', 1) != std::string::npos) {
            prefix.push_back(word[1]);
        } else {
            throw Error(status_usage,
                        "{} holds for the whole job. Put it before the first program; after a ':' there "
                        "may be -n, -x NAME=VALUE and --wdir.",
                        *word);
        }
    }
    program.command.insert(program.command.begin(), prefix.begin(),
                           prefix.size() > 1 ? prefix.end() : prefix.begin());
    return program;
}

void add_up_programs(Options& options) {
    options.programs.front().pes = std::exchange(options.pes, 0);
    for (const Program& program : options.programs) {
        if (program.pes == 0 || program.pes > most_pes - options.pes) {
            throw Error(status_usage,
                        "each of several programs needs its own -n, for at most {} PEs in all. If the "
                        "':' is an argument, put -- before the program.",
                        most_pes);
        }
        options.pes += program.pes;
    }
}

void check_combination(const Options& options) {
    if (options.programs.front().command.empty()) {
        throw Error(status_usage, "no program to run. Use oshrun -n N program, or see oshrun --help.");
    }
    if (options.virtual_nodes && options.pes != 0 && *options.virtual_nodes > options.pes) {
        throw Error(status_usage, "--virtual-nodes {} would leave a node empty. With -n {} give at most {}.",
                    *options.virtual_nodes, options.pes, options.pes);
    }
    if (options.round_robin && options.virtual_nodes) {
        throw Error(status_usage,
                    "a virtual node holds consecutive PEs. Leave out --round-robin or --map-by node.");
    }
    if (options.cores_per_pe != 0 && options.binding != Binding::automatic &&
        options.binding != Binding::core) {
        throw Error(status_usage, "--cores-per-pe and PE= bind to cores. Leave out --bind-to.");
    }
    if (options.host_list && options.host_file) {
        throw Error(status_usage, "--host and --hostfile both name the hosts. Give only one of them.");
    }
    const bool names_hosts = options.host_list || options.host_file;
    const bool names_other_launcher =
        options.launcher != Launcher::automatic && options.launcher != Launcher::local;
    if (options.virtual_nodes && (names_hosts || names_other_launcher)) {
        throw Error(
            status_usage,
            "--virtual-nodes splits this machine. Leave out either it or --host, --hostfile and --launcher.");
    }
    if (options.launcher == Launcher::local && names_hosts) {
        throw Error(status_usage, "--launcher local runs on this machine. Leave out either it or the hosts.");
    }
}

} // namespace

std::size_t program_of(const Options& options, int pe) {
    std::size_t index = 0;
    for (; index + 1 < options.programs.size() && pe >= options.programs[index].pes; ++index) {
        pe -= options.programs[index].pes;
    }
    return index;
}

Options parse_options(const std::vector<std::string>& words, const Environment& inherited) {
    Options options;
    CLI::App app("Starts the PEs of an OpenSHMEM program.", "oshrun");
    app.formatter(std::make_shared<UsageFormatter>());
    describe(app, options);

    Translation translation = translate_variables(inherited);
    std::span<const std::string> rest = words;
    options.programs.push_back({take_command(app, rest, translation)});
    while (!rest.empty()) {
        options.programs.push_back(take_further_program(app, rest = rest.subspan(1)));
    }
    settle_mapping(translation);
    options.notices = std::move(translation.notices);
    std::ranges::reverse(translation.words); // CLI11 takes words from the back.
    try {
        app.parse(translation.words);
        if (app.count("-c") != 0 && app.count("-n") != 0) {
            throw Error(status_usage,
                        "-c is another name for -n, and not the cores of each PE. Use --cores-per-pe.");
        }
        if (options.programs.size() > 1) {
            add_up_programs(options);
        }
        check_combination(options);
    } catch (const CLI::CallForHelp&) {
        options.reply = app.help();
    } catch (const CLI::CallForVersion&) {
        options.reply = app.version() + '\n';
    } catch (const CLI::ParseError& error) {
        throw Error(status_usage, "{}. See oshrun --help.", error.what());
    }
    return options;
}

} // namespace isoshmem::oshrun
