#include "oshrun/cli/foreign.hpp"

#include "oshrun/error.hpp"

#include <algorithm>
#include <cctype>
#include <sstream>

namespace isoshmem::oshrun {
namespace {

using Values = std::span<const std::string>;

std::vector<std::string> fields_of(const std::string& text, char separator) {
    std::vector<std::string> fields;
    std::istringstream stream(text);
    for (std::string field; std::getline(stream, field, separator);) {
        fields.push_back(field);
    }
    return fields;
}

bool is_among(std::string_view name, std::string_view names) {
    return fmt::format(" {} ", names).find(fmt::format(" {} ", name)) != std::string::npos;
}

// Open MPI takes its policies in any case.
std::string in_lower_case(std::string text) {
    std::ranges::transform(text, text.begin(),
                           [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
    return text;
}

void append_words(Translation& translation, std::initializer_list<std::string> words) {
    translation.words.insert(translation.words.end(), words);
}

void translate_variable(Values values, Translation& translation) {
    append_words(translation, {"-x", values.size() == 1 ? values[0] : values[0] + '=' + values[1]});
}

void translate_variable_list(Values values, Translation& translation) {
    for (const std::string& name : fields_of(values[0], ',')) {
        append_words(translation, {"-x", name});
    }
}

void translate_whole_environment(Values, Translation& translation) {
    translation.notices.emplace_back("-genvall has no effect. The PEs get the whole environment anyway, but "
                                     "through mpirun or prterun only the settings and what -x names.");
}

void translate_binding(Values values, Translation& translation) {
    std::string object = in_lower_case(values[0]);
    if (const std::string_view always = ":overload-allowed"; object.ends_with(always)) {
        object.resize(object.size() - always.size());
    }
    append_words(translation, {"--bind-to", object == "package" ? "socket" : object});
}

// The modifiers follow the policy in any order, after colons or commas. Returns what is left.
std::string translate_modifiers(std::string mapping, Translation& translation) {
    for (std::size_t start = 0; (start = mapping.find_last_of(":,")) != std::string::npos;) {
        const std::string modifier = mapping.substr(start + 1);
        if (modifier == "oversubscribe") {
            append_words(translation, {"--oversubscribe"});
        } else if (modifier.starts_with("pe=")) {
            append_words(translation, {"--cores-per-pe", modifier.substr(3)});
        } else {
            break;
        }
        mapping.resize(start);
    }
    return mapping;
}

void translate_mapping(Values values, Translation& translation) {
    const std::string policy = translate_modifiers(in_lower_case(values[0]), translation);
    const std::vector<std::string> fields = fields_of(policy, ':');
    if (fields.size() == 3 && policy == fmt::format("ppr:{}:node", fields[1])) {
        append_words(translation, {"-N", fields[1]});
    } else if (policy == "node") {
        append_words(translation, {"--round-robin"});
    } else if (is_among(policy, "hwthread core numa socket package")) {
        translation.mapped_by = policy;
    } else if (!policy.empty() && policy != "slot") {
        throw Error(status_usage,
                    "--map-by {} is not supported. Use -N for the PEs on each node, --round-robin and "
                    "--bind-to, or start the job with mpirun itself.",
                    values[0]);
    }
}

// Open MPI reads a parameter from the environment as it does from --mca, so an MPI in the program gets it.
void translate_parameter(Values values, Translation& translation) {
    const std::string& key = values[0];
    const std::string framework = key.substr(0, key.find('_'));
    if (is_among(framework, "rmaps ras hwloc") || key == "orte_default_hostfile") {
        throw Error(status_usage,
                    "--mca {} is not supported. Place the PEs with --hostfile, -N, --round-robin, "
                    "--oversubscribe and --bind-to.",
                    key);
    }
    if (key == "mca_base_env_list") {
        throw Error(status_usage, "--mca {} is not supported. Give each variable with -x.", key);
    }
    if (is_among(framework, "spml sshmem memheap scoll atomic oshmem")) {
        if (key != "spml" || values[1] != "ucx") {
            translation.notices.push_back(fmt::format(
                "--mca {} has no effect: it tunes Open MPI's OpenSHMEM. oshinfo lists our settings.", key));
        }
        return;
    }
    if (is_among(framework, "orte prte")) {
        translation.notices.push_back(
            fmt::format("--mca {} has an effect only if the job is handed to mpirun or prterun.", key));
    }
    append_words(translation, {"-x", fmt::format("OMPI_MCA_{}={}", key, values[1])});
}

// In the three tables `names` are apart by spaces, and have one dash or two on the command line.

struct Synonym {
    std::string_view names;
    std::string_view ours; ///< The words that stand for it.
    std::size_t values = 0;
};

constexpr Synonym synonyms[] = {
    {"ppn", "-N", 1},
    {"pernode", "-N 1"},
    {"hosts", "--host", 1},
    {"machinefile f", "--hostfile", 1},
    {"wd", "--wdir", 1},
    {"bynode", "--round-robin"},
    {"cpus-per-proc cpus-per-rank", "--cores-per-pe", 1},
    {"bind-to-core", "--bind-to core"},
    {"bind-to-socket", "--bind-to socket"},
    {"display-map", "--report-bindings"},
    {"do-not-launch", "--dry-run"},
    {"prepend-rank l", "--tag-output"},
    {"allow-run-as-root byslot quiet q", ""}, // They ask for what oshrun does anyway.
};

struct Rewrite {
    std::string_view names;
    std::size_t values;
    void (*translate)(Values, Translation&);
};

constexpr Rewrite rewrites[] = {
    {"genv env", 2, translate_variable},
    {"genvlist envlist", 1, translate_variable_list},
    {"genvall envall", 0, translate_whole_environment},
    {"bind-to", 1, translate_binding},
    {"map-by", 1, translate_mapping},
    {"mca gmca", 2, translate_parameter},
};

struct Refusal {
    std::string_view names;
    std::string_view advice;
};

constexpr Refusal refusals[] = {
    {"npersocket ppr", "Use -N, the PEs on each node, which are spread over its NUMA nodes"},
    {"rank-by rankfile rf", "Use --round-robin and --bind-to, or start the job with mpirun itself"},
    {"cpu-set cpu-list", "Run oshrun under taskset -c, which confines the job on this machine"},
    {"use-hwthread-cpus bycore", "Use -n with --bind-to hwthread or --bind-to core"},
    {"output-filename outfile-pattern errfile-pattern", "Use --tag-output, and redirect oshrun's output"},
    {"merge-stderr-to-stdout", "Add 2>&1 to the command"},
    {"stdin", "PE 0 reads the standard input; for none, add </dev/null"},
    {"xterm", "Use xterm -e program as the program"},
    {"genvnone envnone", "Use env -i oshrun"},
    {"iface", "Use -x UCX_NET_DEVICES=NAME"},
    {"verbose v", "Use --dry-run to see what is started, and -x SHMEM_INFO=1 to see the routes"},
    {"app configfile", "Put the programs on the command line, with a : between them"},
};

template <typename Row, std::size_t size>
const Row* row_for(std::string_view name, const Row (&table)[size]) {
    const Row* row = std::ranges::find_if(table, [&](const Row& each) { return is_among(name, each.names); });
    return row == std::end(table) ? nullptr : row;
}

} // namespace

OptionWord::OptionWord(const std::string& word)
    : spelling(word.substr(0, word.find('='))), name(spelling.substr(spelling.starts_with("--") ? 2 : 1)) {
    if (spelling.size() != word.size()) {
        value = word.substr(spelling.size() + 1);
    }
}

std::size_t translate_option(std::span<const std::string> rest, Translation& translation) {
    const auto [spelling, name, value] = OptionWord(rest.front());
    if (name.find(' ') != std::string::npos) {
        return 0;
    }
    if (const Refusal* refusal = row_for(name, refusals)) {
        throw Error(status_usage, "{} is not supported. {}.", spelling, refusal->advice);
    }
    const Synonym* synonym = row_for(name, synonyms);
    const Rewrite* rewrite = row_for(name, rewrites);
    if (synonym == nullptr && rewrite == nullptr) {
        return 0;
    }

    std::vector<std::string> values;
    if (value) {
        values.push_back(*value);
    }
    const std::string first = !values.empty() ? values.front() : rest.size() > 1 ? rest[1] : "";
    const bool is_assignment = is_among(name, "genv env") && first.find('=') != std::string::npos;
    const std::size_t wanted = synonym != nullptr ? synonym->values : is_assignment ? 1 : rewrite->values;
    std::size_t taken = 1;
    while (values.size() < wanted && taken < rest.size()) {
        values.push_back(rest[taken++]);
    }
    if (values.size() != wanted) {
        constexpr const char* counts[] = {"no value", "a value", "a name and a value"};
        throw Error(status_usage, "{} takes {}.", spelling, counts[wanted]);
    }

    if (synonym != nullptr) {
        std::ranges::move(fields_of(std::string(synonym->ours), ' '), std::back_inserter(translation.words));
        std::ranges::move(values, std::back_inserter(translation.words));
    } else {
        rewrite->translate(values, translation);
    }
    return taken;
}

void settle_mapping(Translation& translation) {
    const std::string& object = translation.mapped_by;
    if (object.empty()) {
        return;
    }
    if (std::ranges::count(translation.words, "--cores-per-pe") == 0) {
        // At the front, so that a --bind-to overrides it wherever that stands.
        translation.words.insert(translation.words.begin(),
                                 {"--bind-to", object == "package" ? "socket" : object});
        translation.notices.push_back(fmt::format(
            "--map-by {} only sets the default of --bind-to, and not the order of the PEs on a node.",
            object));
    } else if (object == "hwthread") {
        throw Error(status_usage, "--cores-per-pe and PE= count whole cores. Use --map-by core.");
    } else {
        translation.notices.push_back(
            fmt::format("--map-by {} does not set the order of the PEs on a node.", object));
    }
}

Translation translate_variables(const Environment& inherited) {
    Translation translation;
    const std::string seconds = value_of(inherited, "MPIEXEC_TIMEOUT");
    if (seconds.find_first_not_of("0123456789") != std::string::npos) {
        throw Error(status_usage, "MPIEXEC_TIMEOUT=\"{}\" is not valid. Set it to a whole number of seconds.",
                    seconds);
    }
    if (seconds.find_first_not_of('0') != std::string::npos) {
        append_words(translation, {"--timeout", seconds});
    }
    if (!value_of(inherited, "OSHRUN_LAUNCHER").empty()) {
        translation.notices.emplace_back("OSHRUN_LAUNCHER has no effect. Use --launcher.");
    }
    return translation;
}

} // namespace isoshmem::oshrun
