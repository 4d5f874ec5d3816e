// The little that the library needs from a network. Nothing above this folder knows which one is in use.
//
// Every fabric carries messages. One that has a Registry also has puts, gets and atomics.
//
// No function waits for a peer, and none but `connect` may block. A failed connection ends the job and names
// the PE. A worker and its endpoints are used by one thread at a time. Whatever is pending goes on within
// `poll`, which is also where a Completion hears that it has ended.
#pragma once

#include "atomics/cpu/atomic_op.hpp"
#include "device/policy.hpp"
#include "fabric/registry.hpp"
#include "progress/completion.hpp"

#include <string>

namespace isoshmem::fabric {

using Bytes = std::span<const std::byte>;

/// Where a message goes: to an endpoint, or back to the sender of a request.
struct Peer {
    void* handle;
    int pe;
};

/// Messages arrive whole and once, in any order.
struct Message {
    static constexpr std::size_t longest_header = 112;

    Bytes header; ///< free on return
    Bytes data{};
    Completion* sent = nullptr; ///< tells when the data may change again
    bool in_place = false;      ///< long data should go straight to where its receiver wants it
    bool is_request = false;    ///< its receiver may reply
};

struct Payload;

/// A message as its receiver sees it. Only `payload` and `reply_to` outlast the call.
struct Arrival {
    Bytes header;
    std::size_t size;
    const std::byte* data; ///< unless there is a payload
    Payload* payload;      ///< stands for data that was sent in place, and that Worker::receive will deliver
    void* reply_to;        ///< for a request, a Peer's handle
};

class Receiver {
public:
    /// It may send. If it returns true for a message with a payload, it owes a call of Worker::receive.
    virtual bool receive(const Arrival& arrival) = 0;

protected:
    ~Receiver() = default;
};

enum class Post {
    done,    ///< the local buffer is free, or holds the result
    pending, ///< the Completion, if one was given, tells when it is
    retry    ///< nothing has happened; poll and ask again
};

/// A peer's registration, as one endpoint knows it.
struct Key;

/// A place in a peer's process.
struct Remote {
    std::uint64_t address;
    Key* key;
};

/// The operation for which Endpoint::fence is asked. A signal is an atomic that has to follow only the puts.
enum class Next { put, get, atomic, signal };

/// One-sided operations on one peer. They take effect in any order.
class RmaEndpoint {
public:
    /// The key lasts until it is released, or the endpoint closes.
    virtual Key* unpack(const std::byte* packed, bool is_on_device) = 0;
    virtual void release(Key* key) = 0;

    virtual Post put(const void* source, std::size_t size, Remote dest, Completion* done) = 0;
    virtual Post get(void* dest, std::size_t size, Remote source, Completion* done) = 0;

    /// Not for the kinds that need a loop of compare-and-swap. `result` may be null.
    virtual Post atomic(const AtomicOp& op, void* result, Remote target, Completion* done) = 0;

    /// Whether the NIC performs them, and not a CPU at either end. It is asked before the first atomic.
    virtual bool offloads_atomics() = 0;

    /// Has the very next operation take effect after all earlier ones, if that costs no round trip.
    virtual bool fence(Next next, std::size_t size) = 0;

    /// Ends when all earlier operations are visible at the target, and have their results. One at a time.
    virtual Post flush(Completion& done) = 0;

    /// Grows as pending operations end, which shows that the peer lives.
    std::uint64_t completions = 0;

protected:
    ~RmaEndpoint() = default;
};

/// One worker's connection to the listening worker of a PE.
class Endpoint {
public:
    /// Delivers what has been sent. Afterwards the endpoint is of no use.
    virtual void close(Completion& closed) = 0;

    /// For people: the transports and devices.
    virtual std::string describe() const = 0;

    virtual bool is_connecting() const { return false; }

    Peer peer{};
    RmaEndpoint* rma = nullptr; ///< null if the fabric has no Registry
    bool does_rdma = false;     ///< the target's CPU takes no part in puts and gets

protected:
    ~Endpoint() = default;
};

class Worker {
public:
    virtual ~Worker() = default;

    /// Only for the listening worker.
    virtual std::vector<std::byte> address() const = 0;

    /// Once for each PE. The worker owns the result.
    virtual Endpoint& connect(int pe, Bytes address) = 0;

    virtual void send(Peer to, const Message& message) = 0;

    /// Delivers the data of a message that `pe` has sent in place.
    virtual void receive(Payload* payload, std::span<std::byte> dest, int pe, Completion& done) = 0;

    /// Returns whether anything has happened.
    virtual bool poll() = 0;

    /// A descriptor that becomes readable when a poll has something to do, or -1 if that is so already. The
    /// last poll must have found nothing. Only if the fabric has events.
    virtual int arm() = 0;

    /// From now on it is no error that a peer hangs up.
    bool expects_hang_ups = false;
};

struct Capabilities {
    std::string name;
    std::string library{};               ///< that it has loaded, if any
    std::string version{};               ///< of that
    std::vector<std::string> nics{};     ///< the fast NICs that it uses
    bool has_events = true;              ///< otherwise a worker has to be polled
    bool registers_buffers = false;      ///< a NIC may keep keys for any memory that a message has touched
    bool receives_puts_in_place = false; ///< a long put beats a message, even without RDMA
};

class Fabric {
public:
    virtual ~Fabric() = default;

    /// Peers connect to the first, which listens. The others only get replies. Throws an Error if it cannot.
    virtual std::unique_ptr<Worker> make_worker(Receiver& receiver) = 0;

    /// How many it can serve within the limit on open files, if the other PEs make as many.
    virtual std::size_t most_workers() const = 0;

    virtual Registry* registry() { return nullptr; }

    /// Equal on PEs whose NICs perform atomics in the same way, and 0 if none does. There must be a worker.
    virtual std::uint64_t atomics_signature() const { return 0; }

    /// Fills in what the fabric knows of RDMA to a GPU. The GPU's context must be current.
    virtual void examine(device::GpuDirectFacts& facts) const { facts.has_rdma_nic = false; }

    /// For a PE that exits. That its connections break is no news.
    virtual void silence() {}

    Capabilities capabilities;
};

/// Only the PEs of a job, and their launcher, know it.
using Secret = std::array<unsigned char, 32>;

/// What a fabric is told of the job.
struct Options {
    const Settings& settings;
    int my_pe = 0;
    int n_pes = 1;
    int pes_on_host = 1;
    bool loopback_only = false;     ///< no traffic leaves the machine, unless the user's settings say so
    const Secret* secret = nullptr; ///< it has its value from the first connect or poll on
    std::uint64_t job_id = 0;       ///< sockets start before this and the next are known
    std::span<const CpuSet> cpus{}; ///< as for nearest_device; only while the fabric starts
};

} // namespace isoshmem::fabric
