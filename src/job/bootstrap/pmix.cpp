#include "job/bootstrap/pmix.hpp"

#include "base/error.hpp"
#include "base/inquiry.hpp"
#include "base/thread.hpp"
#include "job/headroom.hpp"
#include "job/launch_environment.hpp"
#include "job/machine.hpp"
#include "job/memory_checkers.hpp"

#include <pmix.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <deque>
#include <mutex>

namespace isoshmem {
namespace {

constexpr pmix_status_t inquiry_event = PMIX_EXTERNAL_ERR_BASE - inquiry::event_offset;

// PMIx's event handlers take no context.
std::string (*inquiry_answer)() = nullptr;
constinit std::mutex answering; // keeps the connection open while an answer is on its way
std::atomic<bool> is_connected = false;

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

pmix_info_t switched_on(const char* key) {
    pmix_info_t info{};
    const bool yes = true;
    PMIx_Info_load(&info, key, &yes, PMIX_BOOL);
    return info;
}

pmix_byte_object_t object_of(std::span<const std::byte> bytes) {
    return {const_cast<char*>(reinterpret_cast<const char*>(bytes.data())), bytes.size()};
}

std::vector<std::byte> bytes_in(const pmix_value_t& value) {
    const auto* const bytes = reinterpret_cast<const std::byte*>(value.data.bo.bytes);
    return {bytes, bytes + value.data.bo.size};
}

void answer_inquiry() {
    const std::string answer = inquiry_answer();
    const std::scoped_lock lock(answering);
    if (is_connected) {
        pmix_info_t info{};
        PMIx_Info_load(&info, inquiry::answer_key, answer.c_str(), PMIX_STRING);
        PMIx_Publish(&info, 1);
        PMIX_INFO_DESTRUCT(&info);
    }
}

// This is PMIx's thread, which an abort needs, so nothing may block it.
void on_inquiry(std::size_t, pmix_status_t, const pmix_proc_t*, pmix_info_t*, std::size_t, pmix_info_t*,
                std::size_t, pmix_event_notification_cbfunc_fn_t done, void* data) {
    start_thread("answer", answer_inquiry).detach();
    if (done != nullptr) {
        done(PMIX_EVENT_ACTION_COMPLETE, nullptr, 0, nullptr, nullptr, data);
    }
}

class PmixBootstrap final : public Bootstrap {
public:
    PmixBootstrap() {
        require_headroom("PMIx", 8);
        pmix_proc_t self{};
        const LeakCheckDisabler disabler; // PMIx 4 loses a few blocks here, and one in each get
        const BlockedSignals blocked;
        const pmix_status_t status = PMIx_Init(&self, nullptr, 0);
        if (status != PMIX_SUCCESS && !under_oshrun() && user_id_is_mapped()) {
            fail(
                "PMIx_Init failed: {}. This process is in a user namespace that changes its user ID, and the "
                "launcher's PMIx server admits only the ID outside. Keep the ID (unshare "
                "--map-current-user), "
                "or use oshrun.",
                PMIx_Error_string(status));
        }
        check(status, "PMIx_Init");
        is_connected = true;
        job_name_ = self.nspace;
        rank = static_cast<int>(self.rank);
        size = static_cast<int>(get(job_name_, PMIX_RANK_WILDCARD, PMIX_JOB_SIZE)->data.uint32);
        const pmix_info_t if_known = switched_on(PMIX_OPTIONAL);
        if (const auto local_size = get(job_name_, PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE, &if_known)) {
            size_on_host = static_cast<int>(local_size->data.uint32);
        }

        // A script may run several programs in one launch. The server keeps what the earlier ones published,
        // and may go on answering with that, so each has keys of its own.
        const pmix_info_t without_waiting = switched_on(PMIX_IMMEDIATE);
        while (get(job_name_, self.rank, own_key("taken").c_str(), &without_waiting)) {
            ++earlier_programs_;
        }
        put("taken", std::array<std::byte, 1>{});

        if (under_oshrun() && inquiry_answer != nullptr) {
            static pmix_status_t event = inquiry_event;
            PMIx_Register_event_handler(&event, 1, nullptr, 0, on_inquiry, nullptr, nullptr);
        }
        if (under_oshrun()) {
            // Output goes to a pipe, where it would otherwise appear late, or never if another PE fails.
            std::setvbuf(stdout, nullptr, _IOLBF, 0);
        }
    }

    void publish(const std::string& key, std::span<const std::byte> value) override {
        if (value.empty() || (is_late(key) && publish_by_name(name_of(key, rank), value))) {
            return;
        }
        put(key, value);
        check(PMIx_Commit(), "PMIx_Commit");
    }

    void barrier(bool shares, const std::function<void()>& meanwhile) override {
        // One host's server has all of its PEs' data anyway.
        const bool collects = shares && size_on_host != size;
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
        const pmix_status_t status =
            PMIx_Fence_nb(nullptr, 0, options.data(), options.size(), record, &outcome);
        if (status == PMIX_OPERATION_SUCCEEDED) {
            return;
        }
        check(status, "PMIx_Fence");
        while (outcome == waiting) {
            meanwhile();
        }
        check(outcome, "PMIx_Fence");
    }

    std::vector<std::byte> look_up(const std::string& key, int pe) override {
        if (is_late(key)) {
            pmix_pdata_t named{};
            name_of(key, pe).copy(named.key, PMIX_MAX_KEYLEN);
            if (PMIx_Lookup(&named, 1, nullptr, 0) == PMIX_SUCCESS && named.value.type == PMIX_BYTE_OBJECT) {
                std::vector<std::byte> bytes = bytes_in(named.value);
                PMIX_VALUE_DESTRUCT(&named.value);
                return bytes;
            }
        }
        return bytes_in(*get(job_name_, static_cast<pmix_rank_t>(pe), own_key(key).c_str()));
    }

    void abort(int status, const std::string& line) override {
        // oshrun prints the first PE's line and drops its echoes.
        if (under_oshrun() && is_connected && PMIx_Abort(status, line.c_str(), nullptr, 0) == PMIX_SUCCESS) {
            return;
        }
        Bootstrap::abort(status, line);
        if (!under_oshrun() && is_connected) {
            exit_soon(status);
            PMIx_Abort(status, "", nullptr, 0);
        }
    }

    void disconnect() override {
        std::unique_lock lock(answering);
        if (is_connected.exchange(false)) {
            lock.unlock();
            PMIx_Finalize(nullptr, 0);
        }
    }

private:
    // PMIx can neither forget nor reliably replace a key that was put, and each commit handles all of them.
    // So a program that restarts often moves on to the name service, which is central but can forget. Any one
    // init needs fewer rounds than this.
    static constexpr std::size_t rounds_kept = 32;

    static bool is_late(const std::string& key) { return std::stoul(key) >= rounds_kept; }

    std::string name_of(const std::string& key, int pe) const {
        return fmt::format("{}.{}.{}", own_key(key), pe, job_name_);
    }

    // False if the launcher has no name service, as Slurm has none.
    bool publish_by_name(const std::string& name, std::span<const std::byte> bytes) {
        const pmix_byte_object_t object = object_of(bytes);
        pmix_info_t info{};
        PMIx_Info_load(&info, name.c_str(), &object, PMIX_BYTE_OBJECT);
        const pmix_status_t status = PMIx_Publish(&info, 1);
        PMIX_INFO_DESTRUCT(&info);
        if (status != PMIX_SUCCESS) {
            return false;
        }
        names_.push_back(name);
        if (names_.size() > rounds_kept) {
            std::array<char*, 2> oldest{names_.front().data(), nullptr};
            PMIx_Unpublish(oldest.data(), nullptr, 0);
            names_.pop_front();
        }
        return true;
    }

    std::string own_key(const std::string& key) const {
        return fmt::format("isoshmem.{}.{}", earlier_programs_, key);
    }

    void put(const std::string& key, std::span<const std::byte> bytes) const {
        pmix_value_t value{};
        value.type = PMIX_BYTE_OBJECT;
        value.data.bo = object_of(bytes);
        pmix_key_t whole_key{};
        own_key(key).copy(whole_key, PMIX_MAX_KEYLEN);
        check(PMIx_Put(PMIX_GLOBAL, whole_key, &value), "PMIx_Put");
    }

    std::string job_name_;
    int earlier_programs_ = 0;
    std::deque<std::string> names_; ///< what this PE has in the name service
};

} // namespace

std::unique_ptr<Bootstrap> connect_by_pmix() {
    refuse_start_after_mpi();
    return std::make_unique<PmixBootstrap>();
}

void answer_inquiries_with(std::string (*answer)()) {
    inquiry_answer = answer;
}

} // namespace isoshmem
