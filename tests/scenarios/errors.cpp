// Bad input ends the job with one line: isoshmem: PE 3: shmem_long_p: <what, with values>. <remedy>
#include "harness/catch.hpp"
#include "scenarios/job.hpp"

using namespace isoshmem::test;

namespace {

struct Misuse {
    std::string scenario;
    std::string routine;
    Words phrases = {}; ///< Besides any address that the scenario prints.
};

std::vector<Misuse> misuses() {
    const std::string overflowing = std::to_string(SIZE_MAX / 4);
    return {
        {"put_to_stack", "shmem_long_p", {"stack"}},
        {"put_to_null", "shmem_long_put", {"dest"}},
        {"get_from_malloc", "shmem_long_g", {"symmetric"}},
        {"atomic_on_stack", "shmem_long_atomic_add"},
        {"signal_on_stack", "shmem_putmem_signal"},
        {"wait_on_stack", "shmem_long_wait_until"},
        {"lock_on_stack", "shmem_set_lock"},
        {"put_off_the_heap", "shmem_putmem", {"70368744177664"}},
        {"get_off_static_data", "shmem_getmem", {"1073741824"}},
        {"stride_off_static_data", "shmem_long_iput"},
        {"window_put_off_the_end", "shmem_long_put", {"24 bytes at offset 16", "32 bytes on PE 0"}},
        {"window_atomic_off_the_end", "shmem_long_atomic_inc", {"past the end of the window", "PE 0"}},
        {"window_stride_off_the_end", "shmem_long_iget", {"past the end of the window"}},
        {"window_wait_off_the_end", "shmem_long_wait_until", {"64 bytes on PE 1"}},
        {"window_misaligned", "shmem_long_atomic_inc", {"aligned", "PE 0"}},
        {"window_outside_team", "shmem_long_p", {"PE 0 is not in that window's team"}},
        {"window_destroyed", "shmem_long_p", {"destroyed"}},
        {"window_destroyed_twice", "shmemx_window_destroy", {"destroyed"}},
        {"window_address_off_the_end", "shmem_long_p", {"8 bytes at offset 32", "32 bytes on PE 0"}},
        {"window_address_destroyed", "shmem_long_p", {"destroyed"}},
        {"window_address_in_collective", "shmem_long_sum_reduce", {"own memory"}},
        {"window_from_null", "shmem_long_p", {"NULL", "shmemx_window_address"}},
        {"ambiguous_put", "shmem_long_p", {"byte 40 of", "byte 8 of", "shmemx_window_address"}},
        {"ambiguous_get", "shmem_long_get_nbi", {"byte 32 of", "byte 0 of"}},
        {"ambiguous_atomic", "shmem_long_atomic_inc", {"byte 56 of", "byte 24 of"}},
        {"ambiguous_signal", "shmem_long_put_signal", {"sig_addr", "byte 32 of", "byte 0 of"}},
        {"ambiguous_stride", "shmem_long_iput", {"byte 32 of", "byte 0 of"}},
        {"ambiguous_index", "shmemx_long_put_indexed", {"byte 32 of", "byte 0 of"}},
        {"ambiguous_offset", "shmemx_offset_of", {"byte 40 of", "byte 8 of"}},
        {"ambiguous_after_empty_part", "shmem_long_p", {"(0 bytes on this PE)", "(32 bytes on this PE)"}},
        {"ambiguous_past_both_parts", "shmem_long_p", {"byte 48 of", "byte 16 of"}},
        {"packet_sent_twice", "shmemx_packet_return", {"already"}},
        {"packet_foreign", "shmemx_packet_put", {"not a packet"}},
        {"packet_overfull", "shmemx_packet_put", {"99999", "SHMEM_PACKET_SIZE"}},
        {"deregister_unknown", "shmemx_deregister", {"not registered"}},
        {"offset_names_nothing", "shmemx_address_of", {"0x3039"}},
        {"pe_too_large", "shmem_long_p", {"77"}},
        {"pe_beyond_inline_table", "shmem_long_p", {"1024"}},
        {"pe_negative", "shmem_long_atomic_fetch_add", {"-1"}},
        {"pe_quiet_out_of_range", "shmem_pe_quiet", {"77"}},
        {"pe_outside_team", "shmem_ctx_long_p", {"77"}},
        {"put_count_overflows", "shmem_long_put", {overflowing}},
        {"stride_overflows", "shmem_long_iget", {std::to_string(PTRDIFF_MAX)}},
        {"reduce_count_overflows", "shmem_long_sum_reduce", {overflowing}},
        {"misaligned_atomic", "shmem_long_atomic_add", {"align"}},
        {"bad_comparison", "shmem_long_wait_until", {"99", "SHMEM_CMP_"}},
        {"bad_signal_operator", "shmem_putmem_signal", {"99", "SHMEM_SIGNAL_"}},
        {"clear_free_lock", "shmem_clear_lock"},
        {"invalid_context", "shmem_ctx_long_p", {"SHMEM_CTX_INVALID"}},
        {"use_destroyed_context", "shmem_ctx_long_p", {"destroyed"}},
        {"destroy_context_twice", "shmem_ctx_destroy", {"destroyed"}},
        {"invalid_team", "shmem_long_broadcast", {"SHMEM_TEAM_INVALID"}},
        {"use_destroyed_team", "shmem_team_sync", {"destroyed"}},
        {"destroy_world", "shmem_team_destroy"},
        {"root_outside_team", "shmem_long_broadcast", {"77"}},
        {"collective_to_null", "shmem_long_fcollect", {"dest"}},
        {"collective_off_static_data", "shmem_broadcastmem", {"1073741824"}},
        {"request_null", "shmemx_sync_all_nb", {"request"}},
        {"request_ended_twice", "shmemx_req_test", {"completed already"}},
        {"request_left_over", "shmem_finalize", {"shmemx_quiet_nb", "outstanding"}},
        {"too_many_requests", "shmemx_quiet_nb", {"65535"}},
        {"alltoallv_negative_count", "shmemx_long_alltoallv", {"source_counts[1]"}},
        {"alltoallv_overfull", "shmemx_long_alltoallv", {"8 elements", "dest_capacity is 7"}},
        {"reduce_scatter_negative_count", "shmemx_long_sum_reduce_scatter", {"counts[1]"}},
        {"indexed_pe_too_large", "shmemx_long_put_indexed", {"pes[1] is 77"}},
        {"indexed_off_static_data", "shmemx_long_get_indexed", {"indices[1] is 1073741824"}},
        {"active_set_too_large", "shmem_barrier", {"77"}},
        {"root_outside_active_set", "shmem_broadcast64", {"77"}},
        {"free_global", "shmem_free"},
        {"free_inside_block", "shmem_free"},
        {"free_twice", "shmem_free"},
        {"realloc_stack", "shmem_realloc"},
        {"put_after_finalize", "shmem_long_p", {"shmem_init"}},
    };
}

void require_diagnosis(const Layout& layout, Misuse misuse) {
    CAPTURE(layout, misuse.scenario);
    Command command = scenario(layout, {misuse.scenario});
    command.time_limit = std::chrono::seconds(20);
    const Outcome outcome = run(command);
    for (const std::string& address : lines_of(outcome.out)) {
        misuse.phrases.push_back(address);
    }
    const std::string message = require_failure(outcome, misuse.phrases);
    CAPTURE(message);
    CHECK(message.starts_with("isoshmem: PE 1: " + misuse.routine + ": "));
    // The remedy is a second sentence.
    CHECK(contains(message, ". "));
}

} // namespace

TEST_CASE("Misuse on one node is diagnosed", "[errors]") {
    for (const Misuse& misuse : misuses()) {
        DYNAMIC_SECTION(misuse.scenario) {
            require_diagnosis(two_pes, misuse);
        }
    }
}

TEST_CASE("Misuse is diagnosed before it reaches the network", "[errors]") {
    const Layout layout = Layout::named(GENERATE("am-2on2", "rma-2on2"));
    for (const Misuse& misuse : misuses()) {
        for (const char* const kind : {"_off_", "pe_too_large", "misaligned", "signal_on", "destroyed",
                                       "window_outside", "ambiguous"}) {
            if (contains(misuse.scenario, kind)) {
                require_diagnosis(layout, misuse);
            }
        }
    }
}

TEST_CASE("An allocation whose size differs between PEs names them and their sizes", "[errors]") {
    const Layout layout = GENERATE(from_range(every_route(3)));
    CAPTURE(layout);
    require_failure(run(scenario(layout, {"sizes_differ"})), {"shmem_malloc", "PE 1", "1000", "2000"});
}

TEST_CASE("An error that every PE makes is reported once", "[errors]") {
    const Layout layout = Layout::named(GENERATE("direct-8", "am-4on2"));
    CAPTURE(layout);
    require_failure(run(scenario(layout, {"all_pes_err"})), {"shmem_long_broadcast", "77"});
    require_failure(run(scenario(layout, {"put_before_init"})), {"PE ", "shmem_long_p", "shmem_init"});
}

TEST_CASE("PEs outside an active set return at once with one warning, which the checker makes an error",
          "[errors]") {
    const Layout layout = GENERATE(from_range(every_route(4)));
    for (const char* const name : {"all_call_a_set_of_some", "one_calls_a_set_of_others"}) {
        const Outcome outcome = run(scenario(layout, {name}));
        CAPTURE(layout, outcome);
        CHECK(outcome.status == 0);
        CHECK(lines_of(outcome.err).size() == 1);
        CHECK(contains(outcome.err, "shmem_long_sum_to_all: warning: this PE is not in the active set"));
        require_failure(run(scenario(layout, {name}, {"SHMEM_CHECK=1"})), {"not in the active set"});
    }
}

TEST_CASE("A malformed setting is named with its value", "[errors]") {
    const std::string setting =
        GENERATE("SHMEM_SYMMETRIC_SIZE=lots", "SHMEM_SYMMETRIC_SIZE=-5m", "SHMEM_SYMMETRIC_SIZE=99999999999t",
                 "SMA_SYMMETRIC_SIZE=lots", "SHMEM_TRANSPORT=pigeon", "SHMEM_ATOMICS=maybe",
                 "SHMEM_PEER_TIMEOUT=soon", "SHMEM_PREFETCH=maybe", "SHMEM_PACKET_COUNT=99999999");
    const std::size_t equals = setting.find('=');
    require_failure(run(scenario(two_pes, {"greet"}, {setting})),
                    {"shmem_init", setting.substr(0, equals), setting.substr(equals + 1)});
}

TEST_CASE("An exhausted heap gives NULL on every PE and one hint, and the job goes on", "[errors]") {
    const Layout layout = GENERATE(from_range(every_route(3)));
    const Outcome outcome = run(scenario(layout, {"exhaust_heap"}, {"SHMEM_SYMMETRIC_SIZE=0.25G"}));
    CAPTURE(layout, outcome);
    REQUIRE(outcome.status == 0);
    REQUIRE(lines_of(outcome.err).size() == 1);
    REQUIRE(contains(outcome.err, "SHMEM_SYMMETRIC_SIZE"));
}

TEST_CASE("An exhausted local area gives NULL and one hint, and the job goes on", "[errors]") {
    const Outcome outcome =
        run(job(two_pes, {SCENARIO_LOCAL_PROGRAM, "exhaust_local_area"}, {"SHMEM_LOCAL_SIZE=32M"}));
    CAPTURE(outcome);
    REQUIRE(outcome.status == 0);
    REQUIRE(lines_of(outcome.err).size() == 1);
    REQUIRE(contains(outcome.err, "SHMEM_LOCAL_SIZE"));
}

TEST_CASE("Misuse of the local allocator is named", "[errors]") {
    const auto run_local = [](const char* name, const char* how) {
        return run(job(two_pes, {SCENARIO_LOCAL_PROGRAM, name, how}));
    };
    for (const char* const how : {"small", "large", "inside"}) {
        require_failure(run_local("free_local_wrongly", how),
                        {"PE 1: shmemx_free_local", "not an allocated block"});
    }
    require_failure(run_local("free_local_wrongly", "foreign"),
                    {"PE 1: shmemx_free_local", "not in this PE's local area"});
    require_failure(run_local("malloc_local_before_init", ""), {"shmemx_malloc_local", "before shmem_init"});
}

TEST_CASE("A put to a shared library's global is refused", "[errors]") {
    require_failure(run(job(two_pes, {STATIC_DATA_PROGRAM, "library"})),
                    {"PE 1", "shmem_long_p", "symmetric"});
}

TEST_CASE("Two different executables in one job never write to each other's static data", "[errors]") {
    const std::string choose = R"(if [ "$PMIX_RANK" = 0 ]; then exec "$0"; else exec "$1"; fi)";
    require_failure(run(job(two_pes, {"sh", "-c", choose, STATIC_DATA_PROGRAM, PROFILED_PROGRAM})),
                    {"executable"});
}
