#include "job/launcher.hpp"

#include "base/error.hpp"
#include "base/inquiry.hpp"
#include "base/thread.hpp"
#include "job/headroom.hpp"
#include "job/launch_environment.hpp"
#include "job/memory_checkers.hpp"

#include <pmix.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <memory>
#include <mutex>
#include <thread>

namespace isoshmem {
namespace {

constexpr pmix_status_t exit_event = PMIX_EXTERNAL_ERR_BASE - 1;
constexpr pmix_status_t inquiry_event = PMIX_EXTERNAL_ERR_BASE - inquiry::event_offset;

std::string (*inquiry_answer)() = nullptr;

// Keeps the connection open while an answer is on its way.
constinit std::mutex answering;

// Set once PMIx_Init has succeeded. A forked child inherits the socket but must not speak on it.
std::atomic<pid_t> connected_process = 0;

// PMIx_Init crashes when it is called again after a failure.
std::atomic<bool> tried_to_connect = false;

// The announcer hears its own event, but its exit does the flushing.
std::atomic<bool> announced_exit = false;

bool connected() {
    return connected_process == getpid();
}

void check(pmix_status_t status, std::string_view step) {
    if (status == PMIX_ERR_OUT_OF_RESOURCE || status == PMIX_ERR_NOMEM) {
        fail("{} failed: {}. Raise the limits that ulimit -a shows.", step, PMIx_Error_string(status));
    }
    if (status != PMIX_SUCCESS) {
        fail("{} failed: {}. Another PE may have ended; if not, check ulimit -a, and that the launcher's "
             "PMIx suits {}.",
             step, PMIx_Error_string(status), PMIx_Get_version());
    }
}

pmix_proc_t connect() {
    tried_to_connect = true;
    require_headroom("PMIx", 8);
    pmix_proc_t self{};
    const LeakCheckDisabler disabler; // PMIx 4 loses a few blocks here, and one in each get
    check(PMIx_Init(&self, nullptr, 0), "PMIx_Init");
    connected_process = getpid();
    return self;
}

struct ReleaseValue {
    void operator()(pmix_value_t* value) const { PMIX_VALUE_RELEASE(value); }
};

std::unique_ptr<pmix_value_t, ReleaseValue> get(const std::string& job, pmix_rank_t rank, const char* key,
                                                const pmix_info_t* optional = nullptr) {
    pmix_proc_t process{};
    job.copy(process.nspace, PMIX_MAX_NSLEN);
    process.rank = rank;
    pmix_value_t* value = nullptr;
    const LeakCheckDisabler disabler;
    const pmix_status_t status = PMIx_Get(&process, key, optional, optional != nullptr ? 1 : 0, &value);
    check(optional != nullptr ? PMIX_SUCCESS : status, "PMIx_Get");
    return std::unique_ptr<pmix_value_t, ReleaseValue>(value);
}

std::string key_of(Launcher::Round round) {
    return fmt::format("isoshmem.{}", round);
}

pmix_info_t switched_on(const char* key) {
    pmix_info_t info{};
    const bool yes = true;
    PMIx_Info_load(&info, key, &yes, PMIX_BOOL);
    return info;
}

void answer_inquiry() {
    const std::string answer = inquiry_answer();
    const std::scoped_lock lock(answering);
    if (connected()) {
        pmix_info_t info{};
        PMIx_Info_load(&info, inquiry::answer_key, answer.c_str(), PMIX_STRING);
        PMIx_Publish(&info, 1);
        PMIX_INFO_DESTRUCT(&info);
    }
}

// This is PMIx's thread, which an abort needs, so nothing may block it: not even a stream that another holds.
void on_event(std::size_t, pmix_status_t event, const pmix_proc_t*, pmix_info_t*, std::size_t, pmix_info_t*,
              std::size_t, pmix_event_notification_cbfunc_fn_t done, void* data) {
    if (event == inquiry_event) {
        start_thread("answer", answer_inquiry).detach();
    } else if (!announced_exit) {
        std::thread([] {
            std::fflush(stdout);
            std::fflush(nullptr);
        }).detach();
    }
    if (done != nullptr) {
        done(PMIX_EVENT_ACTION_COMPLETE, nullptr, 0, nullptr, nullptr, data);
    }
}

// A launcher that is stuck or cut off must not keep alive a PE that has said its last word. The
// flush before it has no limit, since a slow reader must not cost the program its output.
void abort_without_waiting_long(int status) {
    static constexpr std::chrono::seconds longest_wait{5};
    try {
        std::thread([status] {
            std::this_thread::sleep_for(longest_wait);
            _exit(status);
        }).detach();
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): an abort with no limit beats none
    }
    PMIx_Abort(status, "", nullptr, 0);
}

} // namespace

Launcher::Launcher() {
    if (!has_pmix_server()) {
        refuse_launcher_without_pmix();
        return;
    }
    refuse_start_after_mpi();
    const pmix_proc_t self = connect();
    job_name_ = self.nspace;
    my_pe_ = static_cast<int>(self.rank);
    n_pes_ = static_cast<int>(get(job_name_, PMIX_RANK_WILDCARD, PMIX_JOB_SIZE)->data.uint32);
    const pmix_info_t if_known = switched_on(PMIX_OPTIONAL);
    if (const auto local_size = get(job_name_, PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE, &if_known)) {
        pes_on_host_ = static_cast<int>(local_size->data.uint32);
    }

    // A launcher that does not relay events only costs other PEs their buffered output at a global exit.
    std::array events{exit_event, inquiry_event};
    PMIx_Register_event_handler(events.data(), under_oshrun() && inquiry_answer != nullptr ? 2 : 1, nullptr,
                                0, on_event, nullptr, nullptr);
    if (under_oshrun()) {
        // Output goes to a pipe, where it would otherwise appear late, or never if another PE fails.
        std::setvbuf(stdout, nullptr, _IOLBF, 0);
    }
}

Launcher& Launcher::instance() {
    // Never destroyed, since exit handlers use it.
    static Launcher& launcher = *new Launcher;
    return launcher;
}

void Launcher::abort(int status, const std::string& line) {
    // Only these two: another thread may hold a stream for good, as one that reads stdin does.
    std::fflush(stdout);
    std::fflush(stderr);
    if (under_oshrun() && !tried_to_connect) {
        try {
            connect();
        } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the line is printed instead
        }
    }
    // oshrun prints the first PE's line and drops its echoes.
    const bool relayed =
        under_oshrun() && connected() && PMIx_Abort(status, line.c_str(), nullptr, 0) == PMIX_SUCCESS;
    if (!relayed && !line.empty()) {
        std::fputs((line + '\n').c_str(), stderr);
    }
    if (!under_oshrun() && connected()) {
        abort_without_waiting_long(status);
    }
    _exit(status);
}

void Launcher::answer_inquiries_with(std::string (*answer)()) {
    inquiry_answer = answer;
}

void Launcher::disconnect() {
    if (connected()) {
        answering.lock();
        connected_process = -1;
        answering.unlock();
        PMIx_Finalize(nullptr, 0);
    }
}

Launcher::Round Launcher::put(std::span<const std::byte> bytes) {
    const Round round = rounds_++;
    if (connected() && !bytes.empty()) {
        pmix_value_t value{};
        value.type = PMIX_BYTE_OBJECT;
        value.data.bo = {const_cast<char*>(reinterpret_cast<const char*>(bytes.data())), bytes.size()};
        pmix_key_t key{};
        key_of(round).copy(key, PMIX_MAX_KEYLEN);
        check(PMIx_Put(PMIX_GLOBAL, key, &value), "PMIx_Put");
        check(PMIx_Commit(), "PMIx_Commit");
    }
    return round;
}

std::vector<std::byte> Launcher::look_up(Round round, int pe) const {
    const auto value = get(job_name_, static_cast<pmix_rank_t>(pe), key_of(round).c_str());
    const auto* const bytes = reinterpret_cast<const std::byte*>(value->data.bo.bytes);
    return {bytes, bytes + value->data.bo.size};
}

// Each look-up is a round trip to the server. So in all but small jobs the values go up a tree, whose root
// then publishes all of them, and no PE makes more than a few dozen look-ups.
void Launcher::allgather(std::span<std::byte> values, std::size_t value_size,
                         std::optional<Round> published) {
    constexpr int most_pes_looking_up_all = 4;
    constexpr int fan_in = 16;
    const auto subtree = [&](int root, int size) {
        return values.subspan(static_cast<std::size_t>(root) * value_size,
                              static_cast<std::size_t>(std::min(size, n_pes_ - root)) * value_size);
    };
    const auto publish = [&](int size) {
        const Round round = put(my_pe_ % size == 0 ? subtree(my_pe_, size) : values.first(0));
        fence();
        return round;
    };
    Round round = published ? *published : publish(1);
    if (n_pes_ <= most_pes_looking_up_all) {
        for (int pe = (my_pe_ + 1) % n_pes_; pe != my_pe_; pe = (pe + 1) % n_pes_) {
            look_up(round, pe, subtree(pe, 1));
        }
        return;
    }
    for (int size = 1; size < n_pes_; round = publish(size *= fan_in)) {
        for (int child = my_pe_ + size;
             my_pe_ % (size * fan_in) == 0 && child < std::min(my_pe_ + size * fan_in, n_pes_);
             child += size) {
            look_up(round, child, subtree(child, size));
        }
    }
    if (my_pe_ != 0) {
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

void Launcher::fence(const std::function<void()>& meanwhile) const {
    fence(pes_on_host_ != n_pes_, meanwhile);
}

void Launcher::fence(bool collects, const std::function<void()>& meanwhile) const {
    if (!connected()) {
        return;
    }
    const pmix_info_t collect = switched_on(PMIX_COLLECT_DATA);
    const std::span<const pmix_info_t> options(collects ? &collect : nullptr, collects ? 1 : 0);
    if (!meanwhile) {
        return check(PMIx_Fence(nullptr, 0, options.data(), options.size()), "PMIx_Fence");
    }
    static constexpr pmix_status_t waiting = 1;
    std::atomic<pmix_status_t> outcome = waiting;
    const auto record = [](pmix_status_t status, void* data) {
        static_cast<std::atomic<pmix_status_t>*>(data)->store(status);
    };
    const pmix_status_t status = PMIx_Fence_nb(nullptr, 0, options.data(), options.size(), record, &outcome);
    if (status == PMIX_OPERATION_SUCCEEDED) {
        return;
    }
    check(status, "PMIx_Fence");
    while (outcome == waiting) {
        meanwhile();
    }
    check(outcome, "PMIx_Fence");
}

void Launcher::announce_exit() const {
    if (!connected() || n_pes_ == 1 || !launcher_survives_events()) {
        return;
    }
    announced_exit = true;
    // Static, because PMIx reads it after the call has returned.
    static pmix_info_t only_handlers = switched_on(PMIX_EVENT_NON_DEFAULT);
    PMIx_Notify_event(
        exit_event, nullptr, PMIX_RANGE_NAMESPACE, &only_handlers, 1, [](pmix_status_t, void*) {}, nullptr);
    if (!under_oshrun()) {
        // oshrun leaves the PEs a moment before it signals them; other launchers do not.
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
}

} // namespace isoshmem
