#include "options.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_MILLISECONDS = 40, QUICK_MILLISECONDS = 1, MAX_MILLISECONDS = 600000 };

static void print_help(const Measurement* table) {
    printf("Usage: %s [--time MS] [--quick] [NAME[:SIZE]]...\n"
           "Runs the named measurements, or all. SIZE, such as 8, 4K or 1M, is one size of a sweep.\n\n"
           "  --time MS          duration of each measurement (default %d); raise it to profile one\n"
           "  --quick            check results only: the numbers mean nothing\n\n",
           program_invocation_short_name, DEFAULT_MILLISECONDS);
    for (; table->name; ++table) {
        printf("  %-18s %s%s\n", table->name, table->summary, table->max_bytes ? " (sweep)" : "");
    }
}

// Returns 0 for anything but a multiple of 8 within the measurement's sweep.
static size_t parse_size(const char* text, const Measurement* measurement) {
    char* end = NULL;
    const size_t number = strtoul(text, &end, 10);
    const unsigned shift = *end == 'K' ? 10 : *end == 'M' ? 20 : 0;
    if (end[shift != 0] != '\0' || number > measurement->max_bytes >> shift) {
        return 0;
    }
    const size_t bytes = number << shift;
    return bytes >= measurement->bytes && bytes % sizeof(long) == 0 ? bytes : 0;
}

static const char* describe_sweep(const Measurement* measurement) {
    static char text[96];
    snprintf(text, sizeof text, "needs a size that is a multiple of 8, from %zu to %zuM", measurement->bytes,
             measurement->max_bytes >> 20);
    return text;
}

// The next two return NULL, or what is wrong with `text`.
static const char* add_selection(const char* text, const Measurement* table, Options* options) {
    const size_t length = strcspn(text, ":");
    while (table->name && (strlen(table->name) != length || strncmp(table->name, text, length) != 0)) {
        ++table;
    }
    if (!table->name) {
        return "is not a measurement or an option of this program";
    }
    Selection selection = {.measurement = table};
    if (text[length] == ':') {
        selection.bytes = parse_size(text + length + 1, table);
        if (selection.bytes == 0) {
            return table->max_bytes ? describe_sweep(table)
                                    : "gives a size, but the measurement is not a sweep";
        }
    }
    if (options->selected == MAX_SELECTIONS) {
        return "is one measurement too many for a single run";
    }
    options->selections[options->selected++] = selection;
    return NULL;
}

static const char* set_time(const char* text, Options* options) {
    char* end = NULL;
    options->milliseconds = strtod(text, &end);
    const bool valid =
        *end == '\0' && options->milliseconds > 0 && options->milliseconds <= (int)MAX_MILLISECONDS;
    return valid ? NULL : "is not a time in milliseconds, above 0 and up to ten minutes";
}

Request parse_options(int argc, char** argv, const Measurement* table, bool speak, Options* options) {
    *options = (Options){.milliseconds = DEFAULT_MILLISECONDS};
    for (int i = 1; i < argc; ++i) {
        const char* problem = NULL;
        if (strcmp(argv[i], "--help") == 0) {
            if (speak) {
                print_help(table);
            }
            return REQUEST_HELP;
        }
        if (strcmp(argv[i], "--quick") == 0) {
            options->quick = true;
            options->milliseconds = QUICK_MILLISECONDS;
        } else if (strcmp(argv[i], "--time") == 0) {
            problem = i + 1 < argc ? set_time(argv[++i], options) : "needs a value";
        } else {
            problem = add_selection(argv[i], table, options);
        }
        if (problem) {
            if (speak) {
                fprintf(stderr, "%s: '%s' %s. See --help.\n", program_invocation_short_name, argv[i],
                        problem);
            }
            return REQUEST_INVALID;
        }
    }
    if (options->selected == 0) {
        for (; table->name; ++table) {
            options->selections[options->selected++] = (Selection){.measurement = table};
        }
    }
    return REQUEST_RUN;
}
