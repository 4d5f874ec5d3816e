#include "nic/engine.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>
#include <utility>

namespace isoshmem::model_nic {
namespace {

using Kind = Operation::Kind;

constexpr std::size_t send_queue_length = 16;
constexpr std::size_t longest_short_put = 220;
constexpr std::size_t longest_copied_put = 8192;

// In microseconds. A message over loopback TCP can overtake a write that is not visible yet.
constexpr std::size_t longest_flight = 10;
constexpr std::size_t longest_invisibility = 500;

// A target that has died is for the library to notice.
void access(bool writes, pid_t target, std::uint64_t address, void* local, std::size_t size) {
    const iovec here{local, size};
    const iovec there{reinterpret_cast<void*>(address), size};
    if ((writes ? process_vm_writev : process_vm_readv)(target, &here, 1, &there, 1, 0) < 0 &&
        errno != ESRCH) {
        std::perror("model NIC: an access is outside the target's memory");
        std::abort();
    }
}

} // namespace

bool has_trait(std::string_view trait) {
    static const char* const traits = std::getenv("MODEL_NIC");
    return traits != nullptr && std::string_view(traits).find(trait) != std::string_view::npos;
}

long number_in(const char* variable) {
    const char* const text = std::getenv(variable);
    return text != nullptr ? std::atol(text) : 0;
}

Engine::Engine(std::function<void(Handle)> wake)
    : random_(static_cast<std::uint64_t>((number_in("MODEL_NIC_SEED") + number_in("TEST_SEED_OFFSET")) << 20 |
                                         number_in("PMIX_RANK"))),
      wake_(std::move(wake)) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    std::thread([this] { run(); }).detach();
}

Time Engine::within(std::size_t microseconds) {
    return std::chrono::steady_clock::now() + std::chrono::microseconds(below(microseconds + 1));
}

void Engine::connect(Handle endpoint, Handle worker, pid_t target, std::size_t adapters) {
    const std::scoped_lock lock(mutex_);
    const std::size_t lanes = has_trait("efa") || has_trait("slingshot") ? 8
                              : has_trait("two-lanes")                   ? 2
                                                                         : adapters;
    endpoints_.insert_or_assign(endpoint, Endpoint{worker, target, std::vector<Lane>(lanes), adapters});
}

void Engine::forget(Handle worker) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(endpoints_, [&](const auto& entry) { return entry.second.worker == worker; });
    callbacks_.erase(worker);
}

bool Engine::one_in(std::size_t calls) {
    const std::scoped_lock lock(mutex_);
    return below(calls) == 0;
}

Engine::Outcome Engine::submit(Handle handle, Operation operation, bool at_once) {
    const std::scoped_lock lock(mutex_);
    Endpoint& endpoint = endpoints_.at(handle);
    operation.adapter = operation.kind == Kind::get ? endpoint.adapters - 1 : 0;
    Lane& lane = endpoint.lanes[endpoint.adapters > 1 ? operation.adapter : below(endpoint.lanes.size())];
    static const bool is_roomy = has_trait("roomy");
    // UCX lets an operation pass the puts that it has queued. A provider that offers FI_ORDER_RAW may not.
    static const bool keeps_order = has_trait("verbs") && !has_trait("two-lanes");
    const bool may_pass = std::ranges::all_of(
        lane.waiting, [](const Operation& one) { return one.kind == Kind::put && !keeps_order; });
    const bool fits = is_roomy || (may_pass && lane.posted.size() < send_queue_length && below(32) != 0);
    const bool is_copied = operation.always_calls_back ? false
                           : operation.kind == Kind::put
                               ? operation.size <= (at_once ? longest_short_put : longest_copied_put)
                               : operation.local == nullptr;
    if (at_once && !(fits && is_copied)) {
        return Outcome::refused;
    }
    operation.number = ++endpoint.operations;
    if (!fits) {
        lane.waiting.push_back(std::move(operation));
        wake_(endpoint.worker);
        return Outcome::under_way;
    }
    if (is_copied) {
        operation.callback = {};
    }
    post(lane, std::move(operation));
    return is_copied ? Outcome::complete : Outcome::under_way;
}

void Engine::post(Lane& lane, Operation operation) {
    const auto copy = [&](const void* source) {
        operation.bytes.assign(static_cast<const std::byte*>(source),
                               static_cast<const std::byte*>(source) + operation.size);
    };
    if (operation.kind == Kind::atomic) {
        copy(operation.operand);
    } else if (operation.kind == Kind::put && !operation.callback) {
        copy(std::exchange(operation.local, nullptr));
    }
    operation.fenced = std::exchange(lane.is_fenced, false) && has_trait("strong-order");
    operation.due = within(operation.delivers ? longest_invisibility / 4 : longest_flight);
    const bool overtakes = operation.kind == Kind::put && !lane.posted.empty() &&
                           lane.posted.back().kind != Kind::put && below(2) == 0;
    lane.posted.insert(lane.posted.end() - (overtakes ? 1 : 0), std::move(operation));
    has_work_.notify_one();
}

bool Engine::flush(Handle handle, std::function<void()> callback) {
    const std::scoped_lock lock(mutex_);
    Endpoint& endpoint = endpoints_.at(handle);
    const auto is_idle = [](const Lane& lane) { return lane.waiting.empty() && lane.posted.empty(); };
    if (std::ranges::all_of(endpoint.lanes, is_idle) && callbacks_[endpoint.worker].empty()) {
        return false;
    }
    endpoint.flushes.emplace_back(endpoint.operations, std::move(callback));
    has_work_.notify_one();
    return true;
}

void Engine::fence(Handle worker) {
    const std::scoped_lock lock(mutex_);
    for (auto& [handle, endpoint] : endpoints_) {
        for (Lane& lane : endpoint.lanes) {
            lane.is_fenced = lane.is_fenced || (endpoint.worker == worker && !has_trait("ignores-fence"));
        }
    }
}

bool Engine::needs_progress(Handle worker) {
    const std::scoped_lock lock(mutex_);
    return !callbacks_[worker].empty() || std::ranges::any_of(endpoints_, [&](const auto& entry) {
        return entry.second.worker == worker && std::ranges::any_of(entry.second.lanes, [](const Lane& lane) {
                   return !lane.waiting.empty();
               });
    });
}

unsigned Engine::progress(Handle worker) {
    std::unique_lock lock(mutex_);
    for (auto& [handle, endpoint] : endpoints_) {
        for (Lane& lane : endpoint.lanes) {
            for (;
                 endpoint.worker == worker && !lane.waiting.empty() && lane.posted.size() < send_queue_length;
                 lane.waiting.pop_front()) {
                post(lane, std::move(lane.waiting.front()));
            }
        }
    }
    step();
    const std::vector<std::function<void()>> callbacks = std::exchange(callbacks_[worker], {});
    lock.unlock();
    for (const std::function<void()>& callback : callbacks) {
        callback();
    }
    return static_cast<unsigned>(callbacks.size());
}

// Returns whether anything is left to do.
bool Engine::step() {
    const Time now = std::chrono::steady_clock::now();
    bool is_busy = false;
    for (auto& [handle, endpoint] : endpoints_) {
        step(endpoint, now);
        is_busy = is_busy ||
                  std::ranges::any_of(endpoint.lanes, [](const Lane& lane) { return !lane.posted.empty(); });
    }
    for (auto& [target, writes] : invisible_) {
        make_visible(target, now);
        is_busy = is_busy || !writes.empty();
    }
    return is_busy;
}

void Engine::step(Endpoint& endpoint, Time now) {
    const auto call_back = [&](std::function<void()>& callback) {
        callbacks_[endpoint.worker].push_back(std::move(callback));
        wake_(endpoint.worker);
    };
    std::uint64_t oldest = endpoint.operations + 1;
    for (Lane& lane : endpoint.lanes) {
        for (; !lane.posted.empty() && lane.posted.front().due <= now; lane.posted.pop_front()) {
            execute(endpoint.target, lane.posted.front());
            if (lane.posted.front().callback) {
                call_back(lane.posted.front().callback);
            }
        }
        for (const Operation& operation : lane.posted) {
            oldest = std::min(oldest, operation.number);
        }
        oldest = lane.waiting.empty() ? oldest : std::min(oldest, lane.waiting.front().number);
    }
    for (; !endpoint.flushes.empty() && endpoint.flushes.front().first < oldest;
         endpoint.flushes.pop_front()) {
        call_back(endpoint.flushes.front().second);
    }
}

void Engine::execute(pid_t target, Operation& operation) {
    if (operation.kind == Kind::put) {
        const std::byte* const data =
            operation.local != nullptr ? static_cast<std::byte*>(operation.local) : operation.bytes.data();
        if (operation.delivers) {
            return access(true, target, operation.address, const_cast<std::byte*>(data), operation.size);
        }
        const std::size_t cut = operation.size > longest_short_put ? operation.size / 128 * 64 : 0;
        for (const auto& [begin, end] : {std::pair{std::size_t{0}, cut}, std::pair{cut, operation.size}}) {
            if (begin != end) {
                // Only the first work request of a put is fenced.
                invisible_[target].push_back({operation.address + begin,
                                              {data + begin, data + end},
                                              operation.adapter,
                                              std::exchange(operation.fenced, false),
                                              within(longest_invisibility)});
            }
        }
        return;
    }
    if (static const bool reads_follow_writes = !has_trait("slingshot"); reads_follow_writes) {
        make_visible(target, Time::max(), operation.adapter);
    }
    if (operation.kind == Kind::get) {
        return access(false, target, operation.address, operation.local, operation.size);
    }
    apply_atomic(target, operation);
}

void Engine::apply_atomic(pid_t target, const Operation& operation) {
    // All processes' models lock the same file for one target.
    const auto [entry, is_new] = atomic_locks_.try_emplace(target);
    if (is_new && !has_trait("loses-atomics")) {
        entry->second = open(("/proc/" + std::to_string(target)).c_str(), O_RDONLY | O_CLOEXEC);
    } else if (is_new) {
        entry->second = -1;
    }
    std::uint64_t old = 0;
    std::uint64_t operand = 0;
    std::uint64_t replacement = 0;
    std::memcpy(&operand, operation.bytes.data(), operation.size);
    if (operation.opcode == Opcode::compare_swap) {
        std::memcpy(&replacement, operation.local, operation.size);
    }
    flock(entry->second, LOCK_EX);
    access(false, target, operation.address, &old, operation.size);
    if (below(64) == 0) {
        sched_yield();
    }
    const std::map<Opcode, std::uint64_t> results{
        {Opcode::add, old + operand},     {Opcode::swap, operand},
        {Opcode::bit_and, old & operand}, {Opcode::bit_or, old | operand},
        {Opcode::bit_xor, old ^ operand}, {Opcode::compare_swap, old == operand ? replacement : old}};
    if (std::uint64_t result = results.at(operation.opcode); result != old) {
        const auto* const bytes = reinterpret_cast<const std::byte*>(&result);
        has_trait("late-atomics") ? invisible_[target].push_back({operation.address,
                                                                  {bytes, bytes + operation.size},
                                                                  0,
                                                                  false,
                                                                  within(longest_invisibility)})
                                  : access(true, target, operation.address, &result, operation.size);
    }
    flock(entry->second, LOCK_UN);
    if (operation.local != nullptr) {
        std::memcpy(operation.local, &old, operation.size);
    }
}

// A fenced write waits for those before it, but later ones may overtake it too.
void Engine::make_visible(pid_t target, Time now, std::optional<std::size_t> only_adapter) {
    std::list<Write>& writes = invisible_[target];
    for (auto write = writes.begin(); write != writes.end();) {
        if (only_adapter.value_or(write->adapter) == write->adapter &&
            (write->fenced ? write == writes.begin() : write->due <= now)) {
            access(true, target, write->address, write->bytes.data(), write->bytes.size());
            write = writes.erase(write);
        } else {
            ++write;
        }
    }
}

void Engine::run() {
    sigset_t all{};
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    for (std::unique_lock lock(mutex_);;) {
        if (step()) {
            lock.unlock();
            std::this_thread::sleep_for(std::chrono::microseconds(30));
            lock.lock();
        } else {
            has_work_.wait(lock);
        }
    }
}

} // namespace isoshmem::model_nic
