#include "oshrun/local/pmix_server.hpp"

#include "base/inquiry.hpp"
#include "oshrun/error.hpp"

#include <fmt/ranges.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <pmix.h>
#include <pmix_server.h>

#include <array>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <span>

namespace isoshmem::oshrun {
namespace {

// Carries events from PMIx's thread to ours. Its upcalls take no context, so there is one per process.
class Mailbox {
public:
    void post(ClientEvent event) {
        const std::scoped_lock lock(mutex_);
        events_.push_back(std::move(event));
        bell_.ring();
    }

    std::vector<ClientEvent> take() {
        const std::scoped_lock lock(mutex_);
        bell_.answer();
        return std::exchange(events_, {});
    }

    const Doorbell& bell() const { return bell_; }

private:
    std::mutex mutex_;
    std::vector<ClientEvent> events_;
    Doorbell bell_;
};

Mailbox& mailbox() {
    static Mailbox instance;
    return instance;
}

pmix_status_t on_connect(const pmix_proc_t* client, void*, pmix_op_cbfunc_t, void*) {
    mailbox().post({.kind = ClientEvent::Kind::connected, .pe = static_cast<int>(client->rank)});
    return PMIX_OPERATION_SUCCEEDED;
}

pmix_status_t on_finalize(const pmix_proc_t* client, void*, pmix_op_cbfunc_t, void*) {
    mailbox().post({.kind = ClientEvent::Kind::finalized, .pe = static_cast<int>(client->rank)});
    return PMIX_OPERATION_SUCCEEDED;
}

// Never answered: the caller waits until it is ended, and answering one that has died crashes PMIx 4.
pmix_status_t on_abort(const pmix_proc_t* client, void*, int status, const char* message, pmix_proc_t*,
                       std::size_t, pmix_op_cbfunc_t, void*) {
    std::string line = message != nullptr ? message : "";
    if (line == "N/A") { // All that MPI_Abort has to say.
        line = fmt::format("oshrun: PE {} aborted the job with status {}.", client->rank, status);
    }
    mailbox().post({.kind = ClientEvent::Kind::aborted,
                    .pe = static_cast<int>(client->rank),
                    .status = status,
                    .message = line});
    return PMIX_SUCCESS;
}

// The name service, for the library's restarts only. Only PMIx's thread uses it.
std::map<std::string, std::string>& published() {
    static std::map<std::string, std::string> values;
    return values;
}

pmix_status_t on_publish(const pmix_proc_t* client, const pmix_info_t infos[], std::size_t count,
                         pmix_op_cbfunc_t done, void* data) {
    for (const pmix_info_t& info : std::span(infos, count)) {
        const std::string_view key = info.key;
        if (key == inquiry::answer_key && info.value.type == PMIX_STRING) {
            mailbox().post({.kind = ClientEvent::Kind::answered,
                            .pe = static_cast<int>(client->rank),
                            .message = info.value.data.string});
        } else if (key.starts_with("isoshmem.") && info.value.type == PMIX_BYTE_OBJECT) {
            published()[info.key].assign(info.value.data.bo.bytes, info.value.data.bo.size);
        } else {
            continue;
        }
        done(PMIX_SUCCESS, data);
        return PMIX_SUCCESS;
    }
    return PMIX_ERR_NOT_SUPPORTED;
}

pmix_status_t on_lookup(const pmix_proc_t* client, char** keys, const pmix_info_t[], std::size_t,
                        pmix_lookup_cbfunc_t done, void* data) {
    const auto found = keys != nullptr && keys[0] != nullptr ? published().find(keys[0]) : published().end();
    if (found == published().end()) {
        return PMIX_ERR_NOT_SUPPORTED;
    }
    pmix_pdata_t answer{};
    answer.proc = *client;
    found->first.copy(answer.key, PMIX_MAX_KEYLEN);
    answer.value.type = PMIX_BYTE_OBJECT;
    answer.value.data.bo = {.bytes = found->second.data(), .size = found->second.size()};
    done(PMIX_SUCCESS, &answer, 1, data);
    return PMIX_SUCCESS;
}

pmix_status_t on_unpublish(const pmix_proc_t*, char** keys, const pmix_info_t[], std::size_t,
                           pmix_op_cbfunc_t done, void* data) {
    if (keys == nullptr || keys[0] == nullptr || published().erase(keys[0]) == 0) {
        return PMIX_ERR_NOT_SUPPORTED;
    }
    done(PMIX_SUCCESS, data);
    return PMIX_SUCCESS;
}

void check(pmix_status_t status, const char* call, const char* remedy = "Check the PMIX_MCA_ variables.") {
    if (status != PMIX_SUCCESS && status != PMIX_OPERATION_SUCCEEDED) {
        throw Error(status_failed, "{} failed: {}. {}", call, PMIx_Error_string(status), remedy);
    }
}

class InfoList {
public:
    InfoList() = default;
    InfoList(const InfoList&) = delete;
    InfoList& operator=(const InfoList&) = delete;
    ~InfoList() {
        for (pmix_info_t& info : infos_) {
            PMIX_INFO_DESTRUCT(&info);
        }
    }

    void add(const char* key, const void* value, pmix_data_type_t type) {
        check(PMIx_Info_load(&infos_.emplace_back(), key, value, type), "PMIx_Info_load");
    }
    void add(const char* key, const std::string& value) { add(key, value.c_str(), PMIX_STRING); }
    void add(const char* key, std::uint32_t value) { add(key, &value, PMIX_UINT32); }
    void add(const char* key, bool value) { add(key, &value, PMIX_BOOL); }

    pmix_info_t* data() { return infos_.data(); }
    std::size_t size() const { return infos_.size(); }

private:
    std::vector<pmix_info_t> infos_;
};

pmix_proc_t process_named(const std::string& job, pmix_rank_t rank) {
    pmix_proc_t process{};
    job.copy(process.nspace, PMIX_MAX_NSLEN);
    process.rank = rank;
    return process;
}

std::string host_name() {
    char name[HOST_NAME_MAX + 1] = {};
    gethostname(name, HOST_NAME_MAX);
    return name;
}

// PMIx listens only on IPv4, unless it was built for IPv6 and is told to use it.
void require_ipv4_address() {
    ifaddrs* all = nullptr;
    if (std::getenv("PMIX_MCA_ptl_base_disable_ipv6_family") != nullptr || getifaddrs(&all) != 0) {
        return;
    }
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(all, freeifaddrs);
    for (; all != nullptr; all = all->ifa_next) {
        if (all->ifa_addr != nullptr && all->ifa_addr->sa_family == AF_INET &&
            (all->ifa_flags & IFF_UP) != 0) {
            return;
        }
    }
    throw Error(status_failed,
                "no interface that is up has an IPv4 address, and the PMIx server needs one. Give the "
                "loopback interface its own (ip link set lo up; ip address add 127.0.0.1/8 dev lo).");
}

// The server admits only clients that name a registered job, so the name is the job's password.
std::string secret_job_name() {
    std::array<unsigned char, 24> secret{};
    if (getentropy(secret.data(), secret.size()) != 0) {
        throw Error(status_failed, "cannot get random bytes: {}.", std::strerror(errno));
    }
    return fmt::format("oshrun.{:02x}", fmt::join(secret, ""));
}

} // namespace

PmixServer::PmixServer(int pes, const std::string& directory, const Topology& topology)
    : job_name_(secret_job_name()) {
    mailbox();
    // The shared-memory stores take longer to set up than a few keys take to send, and PMIx 4.2's now and
    // then fails to find a key that was committed.
    setenv("PMIX_MCA_gds", "hash", 0);
    // On TCP, PMIx's own check only compares the user ID that a client states with ours. That keeps out
    // nobody who lies, but every PE in a user namespace.
    setenv("PMIX_MCA_psec", "none", 0);
    require_ipv4_address();

    static pmix_server_module_t upcalls{};
    upcalls.client_connected = on_connect;
    upcalls.client_finalized = on_finalize;
    upcalls.abort = on_abort;
    upcalls.publish = on_publish;
    upcalls.lookup = on_lookup;
    upcalls.unpublish = on_unpublish;

    InfoList settings;
    settings.add(PMIX_SERVER_TMPDIR, directory);
    settings.add(PMIX_SYSTEM_TMPDIR, directory);
    settings.add(PMIX_HOSTNAME, host_name());
    settings.add(PMIX_IOF_LOCAL_OUTPUT, false); // PMIx 6.1 crashes when it tries to print a help text
    // Given none, PMIx discovers the machine again, with every PCI device.
    std::string source = "hwloc";
    const pmix_topology_t known{.source = source.data(), .topology = topology.handle()};
    settings.add(PMIX_TOPOLOGY2, &known, PMIX_TOPO);
    check(PMIx_server_init(&upcalls, settings.data(), settings.size()), "PMIx_server_init",
          "The server listens on the loopback interface: check that it is up (ip link set lo up). "
          "Then check the limits that ulimit -a shows.");
    register_job(pes, directory);
}

void PmixServer::register_job(int pes, const std::string& directory) {
    const auto size = static_cast<std::uint32_t>(pes);
    std::vector<std::uint32_t> ranks(size);
    std::iota(ranks.begin(), ranks.end(), 0U);

    InfoList job;
    for (const char* key : {PMIX_UNIV_SIZE, PMIX_JOB_SIZE, PMIX_MAX_PROCS}) {
        job.add(key, size);
    }
    job.add(PMIX_JOBID, fmt::format("oshrun.{}", getpid()));
    job.add(PMIX_APPNUM, std::uint32_t{0});
    // From these two maps PMIx derives the local peers and each PE's local rank and host name.
    job.add(PMIX_NODE_MAP, fmt::format("raw:{}", host_name()).c_str(), PMIX_REGEX);
    job.add(PMIX_PROC_MAP, fmt::format("raw:{}", fmt::join(ranks, ",")).c_str(), PMIX_REGEX);
    // Open MPI keeps its session files here.
    job.add(PMIX_TMPDIR, directory);
    job.add(PMIX_NSDIR, directory);
    job.add(PMIX_TDIR_RMCLEAN, true);

    const pmix_proc_t everyone = process_named(job_name_, PMIX_RANK_WILDCARD);
    check(PMIx_server_register_nspace(everyone.nspace, pes, job.data(), job.size(), nullptr, nullptr),
          "PMIx_server_register_nspace");
    for (const std::uint32_t rank : ranks) {
        const pmix_proc_t client = process_named(job_name_, rank);
        check(PMIx_server_register_client(&client, geteuid(), getegid(), nullptr, nullptr, nullptr),
              "PMIx_server_register_client");
    }
}

Environment PmixServer::environment_for(int pe) const {
    const pmix_proc_t client = process_named(job_name_, static_cast<pmix_rank_t>(pe));
    char** entries = nullptr;
    const pmix_status_t status = PMIx_server_setup_fork(&client, &entries);
    Environment environment = parse_environment(entries);
    PMIX_ARGV_FREE(entries);
    check(status, "PMIx_server_setup_fork");
    return environment;
}

void PmixServer::inquire() const {
    // Static, because PMIx reads these after the call has returned. Other libraries' catch-all handlers would
    // take the event for a failure.
    static const pmix_proc_t everyone = process_named(job_name_, PMIX_RANK_WILDCARD);
    static InfoList& directives = []() -> InfoList& {
        auto& list = *new InfoList;
        list.add(PMIX_EVENT_NON_DEFAULT, true);
        list.add(PMIX_EVENT_DO_NOT_CACHE, true);
        list.add(PMIX_EVENT_CUSTOM_RANGE, &everyone, PMIX_PROC);
        return list;
    }();
    PMIx_Notify_event(
        PMIX_EXTERNAL_ERR_BASE - inquiry::event_offset, nullptr, PMIX_RANGE_CUSTOM, directives.data(),
        directives.size(), [](pmix_status_t, void*) {}, nullptr);
}

const Doorbell& PmixServer::news() const {
    return mailbox().bell();
}

std::vector<ClientEvent> PmixServer::take_events() {
    return mailbox().take();
}

} // namespace isoshmem::oshrun
