// A context: a stream of operations with its own ordering and completion.
#pragma once

#include "context/device_copies.hpp"
#include "context/mail_sender.hpp"
#include "heap/cross_memory.hpp"
#include "job/layout.hpp"
#include "job/pe_range.hpp"
#include "transport/channel.hpp"
#include "transport/packet_pool.hpp"

namespace isoshmem {

/// What all of a PE's contexts have in common.
struct ContextTerms {
    const Segments& segments;
    const Layout& layout;
    Waiting& waiting;
    CrossMemory& cross_memory;
    PacketPool& packets;
    GpuAccess& gpu;
    const Registry* registry; ///< null if nothing is registered
    MailSender::Observer mail_observer;
    ProtocolPolicy protocols;
    bool atomics_by_nic;
    std::size_t am_batch_size;
};

/// Hears of a context's fences and quiets before they take effect.
class ContextObserver {
public:
    virtual void before_fence() = 0;
    virtual void before_completion(std::optional<int> only_pe) = 0;

protected:
    ~ContextObserver() = default;
};

class Context {
public:
    /// `channel` is null in a job with no network.
    Context(const ContextTerms& terms, PeRange pes, Channel* channel);

    const Segments& segments() const { return terms_.segments; }
    const ContextTerms& terms() const { return terms_; }
    const PeRange& pes() const { return pes_; }
    Channel* channel() const { return channel_; }
    MailSender& mail() { return mail_; }
    DeviceCopies& device_copies() { return device_copies_; }

    /// What is not mapped is reached by cross-memory attach or by mail on a mate, and by the network
    /// elsewhere.
    bool is_mate(int pe) const { return terms_.layout.on_my_node(pe); }

    /// Turns the program's PE argument into the world's number, which all other functions take.
    int world_pe(int pe) const {
        if (!pes_.has_rank(pe)) [[unlikely]] {
            reject_pe(pe);
        }
        return pes_.pe(pe);
    }

    /// Where to perform an atomic with the CPU, or null if it takes another route.
    std::byte* mapped_for_atomics(Location at, int pe) const {
        return atomics_by_nic(at) ? nullptr : segments().mapped(at, pe);
    }

    /// The job's policy, except that all atomics on memory with no keys are the CPUs'.
    bool atomics_by_nic(Location at) const {
        return terms_.atomics_by_nic && segments().has_keys(at.segment);
    }

    /// What to pass to issue for an operation of this kind on that memory.
    Traffic traffic_to(Location at, Traffic kind) const {
        return segments().has_keys(at.segment) ? kind : Traffic::keyless;
    }

    Route route(Location at, int pe, Traffic traffic) const;

    /// Calls `operation` with the sender of a network route, as soon as flow control and fences allow.
    template <class Operation>
    void issue(int pe, Traffic traffic, Urgency urgency, const Operation& operation) {
        terms_.waiting.until([&] { return channel_->try_issue(pe, traffic, urgency, operation); },
                             Awaited::transfer, channel_);
    }

    void await(const Completion& completion);

    void fence();
    void quiet();
    void quiet(std::span<const int> pes);

    /// Quiet for the start of a barrier, whose own post publishes direct stores.
    void complete_indirect_operations();

    /// In a batch session the program accepts later delivery in return for fewer messages.
    void set_batching(bool batching);
    Urgency signal_urgency() const {
        return batching_.load(std::memory_order_relaxed) ? Urgency::batched : Urgency::now;
    }

    /// Null unless the job has diagnostics.
    ContextObserver* observer() const { return observer_; }
    void set_observer(ContextObserver* observer) { observer_ = observer; }

    TrafficCounts counts() const;

private:
    [[noreturn]] void reject_pe(int pe) const;

    ContextTerms terms_;
    PeRange pes_;
    Channel* channel_;
    ContextObserver* observer_ = nullptr;
    MailSender mail_;
    DeviceCopies device_copies_;
    std::atomic<bool> batching_ = false;
    TrafficCounts earlier_counts_; ///< of the contexts that had the channel before
};

} // namespace isoshmem
