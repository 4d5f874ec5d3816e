// A PE that talks to PMIx as the library does, and misbehaves on request.
//
//   pmix_client                    exchange a value with every peer and print "RANK of SIZE"
//   pmix_client ACTION PE [VALUE]  the same, after which that PE does ACTION and the others wait in a fence
#include <pmix.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <string>
#include <string_view>

namespace {

pmix_proc_t self;

void check(pmix_status_t status, const char* call) {
    if (status != PMIX_SUCCESS) {
        const std::string message = "client: PE " + std::to_string(self.rank) + ": " + call + " failed";
        PMIx_Abort(70, message.c_str(), nullptr, 0);
        _exit(71);
    }
}

std::uint32_t get_number(pmix_rank_t rank, const char* key) {
    pmix_proc_t owner = self;
    owner.rank = rank;
    pmix_value_t* value = nullptr;
    check(PMIx_Get(&owner, key, nullptr, 0, &value), key);
    const std::uint32_t number = value->type == PMIX_UINT16 ? value->data.uint16 : value->data.uint32;
    PMIX_VALUE_RELEASE(value);
    return number;
}

void exchange(std::uint32_t size, const char* key) {
    pmix_value_t mine{};
    mine.type = PMIX_UINT32;
    mine.data.uint32 = self.rank * 7;
    check(PMIx_Put(PMIX_GLOBAL, key, &mine), "put");
    check(PMIx_Commit(), "commit");
    pmix_info_t collect{};
    const bool yes = true;
    PMIx_Info_load(&collect, PMIX_COLLECT_DATA, &yes, PMIX_BOOL);
    check(PMIx_Fence(nullptr, 0, &collect, 1), "fence");
    for (std::uint32_t peer = 0; peer < size; ++peer) {
        check(get_number(peer, key) == peer * 7 ? PMIX_SUCCESS : PMIX_ERROR, "comparison");
    }
}

void fence() {
    static std::promise<pmix_status_t> done;
    done = {};
    std::future<pmix_status_t> result = done.get_future();
    const pmix_status_t status = PMIx_Fence_nb(
        nullptr, 0, nullptr, 0, [](pmix_status_t outcome, void*) { done.set_value(outcome); }, nullptr);
    if (status != PMIX_OPERATION_SUCCEEDED) {
        check(status == PMIX_SUCCESS ? result.get() : status, "fence");
    }
}

void act(std::string_view action, int value) {
    if (action == "exit") {
        _exit(value);
    } else if (action == "signal") {
        std::signal(value, SIG_DFL);
        std::raise(value);
    } else if (action == "abort") {
        PMIx_Abort(value, ("client: PE " + std::to_string(self.rank) + ": gave up").c_str(), nullptr, 0);
    } else if (action == "global-exit") {
        PMIx_Abort(value, "", nullptr, 0);
    }
}

} // namespace

int main(int argc, char** argv) {
    if (PMIx_Init(&self, nullptr, 0) != PMIX_SUCCESS) {
        return 72;
    }
    const std::uint32_t size = get_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE);
    const bool all_local = get_number(PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE) == size &&
                           get_number(self.rank, PMIX_LOCAL_RANK) == self.rank;
    check(all_local ? PMIX_SUCCESS : PMIX_ERROR, "locality");
    exchange(size, "first");
    std::printf("%u of %u\n", self.rank, size);
    const std::string_view action = argc > 2 ? argv[1] : "";
    std::fflush(stdout);
    exchange(size, "second");

    if (argc > 2 && (std::string_view(argv[2]) == "all" || argv[2] == std::to_string(self.rank))) {
        act(action, argc > 3 ? std::atoi(argv[3]) : 0);
    }
    fence();
    return PMIx_Finalize(nullptr, 0) == PMIX_SUCCESS ? 0 : 73;
}
