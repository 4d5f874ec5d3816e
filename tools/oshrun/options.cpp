#include "oshrun/options.hpp"

#include "oshrun/error.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

namespace isoshmem::oshrun {
namespace {

constexpr int most_pes = 1 << 24;
constexpr double longest_timeout = 1e9;

template <typename Number>
std::optional<Number> number_in(const std::string& text) {
    Number number{};
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, number);
    return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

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
        app.add_option(names)->description(help)->type_name(value)->take_all()->each(store);
    };
    add("-n,--np", "N", "Start N PEs (-np works too)",
        [&](Text text) { options.pes = count_from("-n", text); });
    add("-x", "NAME[=VALUE]", "Give every PE this environment variable; may be repeated", [&](Text text) {
        if (text.empty() || text.front() == '=') {
            throw Error(status_usage, "-x takes NAME or NAME=VALUE, not '{}'.", text);
        }
        options.exports.push_back(text);
    });
    add("--bind-to", "core|numa|none", "Bind each PE; by default it gets an equal share of the cores",
        [&](Text text) {
            options.binding = choice_from<Binding>(
                "--bind-to", text,
                {{"core", Binding::core}, {"numa", Binding::numa}, {"none", Binding::none}});
        });
    app.add_flag("--tag-output", options.tag_output, "Begin each line of output with the number of its PE");
    add("--timeout", "S", "End the job after S seconds",
        [&](Text text) { options.timeout = timeout_from(text); });
    add("--virtual-nodes", "K", "Split this machine into K nodes that talk over loopback",
        [&](Text text) { options.virtual_nodes = count_from("--virtual-nodes", text); });
    app.add_flag("--check", options.check,
                 "Stop at the program's first error or deadlock, and say where it is");
    // A flag, so that its optional value never takes the program's name.
    app.add_flag("--late-delivery{1}")
        ->description(
            "Deliver late and out of order, to expose a missing fence or quiet; =SEED varies the order")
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
    add("--launcher", "NAME", "Start the PEs with srun, prterun or mpirun, or here (local)", [&](Text text) {
        options.launcher = choice_from<Launcher>("--launcher", text,
                                                 {{"auto", Launcher::automatic},
                                                  {"local", Launcher::local},
                                                  {"srun", Launcher::srun},
                                                  {"prterun", Launcher::prterun},
                                                  {"mpirun", Launcher::mpirun}});
    });
    app.add_flag("--dry-run", options.dry_run, "Show what would be started, and start nothing");
    app.set_version_flag("-V,--version", "oshrun (Isoshmem) " ISOSHMEM_VERSION, "Print the version and exit");
    // Scripts written for Open MPI pass these to get what oshrun does anyway.
    app.add_flag("--oversubscribe,--allow-run-as-root")->group("");
}

class UsageFormatter : public CLI::Formatter {
public:
    UsageFormatter() { column_width(29); }
    std::string make_usage(const CLI::App*, std::string) const override {
        return "Usage: oshrun -n N [options] program [arguments]\n";
    }
};

// Returns oshrun's own words, and leaves in `command` the rest, which CLI11 must not interpret.
std::vector<std::string> split_off_command(const CLI::App& app, const std::vector<std::string>& words,
                                           std::vector<std::string>& command) {
    std::vector<std::string> ours;
    auto next = words.begin();
    while (next != words.end() && next->starts_with('-')) {
        std::string word = *next++;
        if (word == "--") {
            break;
        }
        if (word.size() > 2 && app.get_option_no_throw('-' + word) != nullptr) {
            word.insert(0, 1, '-'); // As in -np and -hostfile.
        }
        const std::string name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
        const CLI::Option* option = app.get_option_no_throw(name);
        if (option == nullptr) {
            throw Error(status_usage, "{} is not an option. See oshrun --help.", word);
        }
        ours.push_back(word);
        if (option->get_items_expected_max() > 0 && word == name) {
            if (next == words.end()) {
                throw Error(status_usage, "{0} needs a value: {0} {1}.", name, option->get_type_name());
            }
            ours.push_back(*next++);
        }
    }
    command.assign(next, words.end());
    return ours;
}

void check_combination(const Options& options) {
    if (options.command.empty()) {
        throw Error(status_usage, "no program to run. Use oshrun -n N program, or see oshrun --help.");
    }
    if (options.pes == 0) {
        throw Error(status_usage,
                    "the number of PEs is missing. Put -n N before the program, as in oshrun -n 2 {}.",
                    options.command.front());
    }
    if (options.virtual_nodes && *options.virtual_nodes > options.pes) {
        throw Error(status_usage, "--virtual-nodes {} would leave a node empty. With -n {} give at most {}.",
                    *options.virtual_nodes, options.pes, options.pes);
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

Options parse_options(const std::vector<std::string>& words) {
    Options options;
    CLI::App app("Starts the PEs of an OpenSHMEM program.", "oshrun");
    app.formatter(std::make_shared<UsageFormatter>());
    describe(app, options);

    std::vector<std::string> ours = split_off_command(app, words, options.command);
    std::ranges::reverse(ours); // CLI11 takes words from the back.
    try {
        app.parse(ours);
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
