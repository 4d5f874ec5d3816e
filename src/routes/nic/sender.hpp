// The rma route of one channel: the fabric's put, get and atomics, and the flushes that complete them.
#pragma once

#include "routes/link/network_sender.hpp"

#include <map>

namespace isoshmem::nic {

class Sender;

/// Each operation has a number of its own.
class Queue final : public SendQueue {
public:
    Queue(Sender& sender, Worker& owner, Link& link, const PeerAddress& address);

    // The hot path, for the segments that have been symmetric since init. Each gives `retry` if it has done
    // nothing. The endpoint is loaded ahead of the lock's fence.

    [[gnu::always_inline]] fabric::Post try_put(Worker& owner, const Transfer& put, Completion* done) {
        return try_post(owner, put.remote, owner.counts.rma.puts[0],
                        [&, &endpoint = endpoint_](fabric::Remote to) {
                            return endpoint.put(put.local, put.size, to, done);
                        });
    }

    [[gnu::always_inline]] fabric::Post try_get(Worker& owner, const Transfer& get, Completion* done) {
        return try_post(owner, get.remote, owner.counts.rma.others,
                        [&, &endpoint = endpoint_](fabric::Remote from) {
                            return endpoint.get(get.local, get.size, from, done);
                        });
    }

    [[gnu::always_inline]] fabric::Post try_atomic(Worker& owner, const Atomic& atomic, Completion* done) {
        const AtomicOp op = atomic.op; // so that only this has to be in memory
        return try_post(owner, atomic.remote, owner.counts.rma.others,
                        [&, &endpoint = endpoint_](fabric::Remote at) {
                            return endpoint.atomic(op, atomic.result, at, done);
                        });
    }

    void flush() override;
    void cool() override { hot_until_ = 0; }
    bool awaits_answer() const override { return is_flushing_; }
    std::uint64_t answers() const override { return completed + endpoint_.completions; }

    /// For a window that has been destroyed.
    void forget(Segment segment);

private:
    friend Sender;

    struct DeferredSignal {
        std::uint64_t number;
        Atomic signal;
    };

    [[gnu::always_inline]] fabric::Post try_post(Worker& owner, Location remote, std::uint64_t& count,
                                                 const auto& post) {
        if (!owner.try_lock_biased()) [[unlikely]] {
            return fabric::Post::retry;
        }
        fabric::Post outcome = fabric::Post::retry;
        if (issued < hot_until_) [[likely]] {
            const fabric::Remote base = bases_[index_of(remote.segment)];
            ++issued;
            ++count;
            outcome = post(fabric::Remote{base.address + remote.offset, base.key});
            if (outcome == fabric::Post::retry) [[unlikely]] {
                --issued, --count;
            }
        }
        Worker::unlock_biased();
        return outcome;
    }

    fabric::Remote place_of(Location location, std::size_t size);
    bool post_atomic(const Atomic& atomic);
    bool advance();

    std::uint64_t hot_until_ = 0;
    fabric::RmaEndpoint& endpoint_;
    std::array<fabric::Remote, index_of(Segment::control)> bases_{};
    std::unique_ptr<std::map<Segment, fabric::Key*>> other_keys_;
    Sender& sender_;

    Completion flushed_;
    bool is_flushing_ = false;
    bool is_advancing_ = false; ///< the sender calls advance after each poll
    bool has_checked_atomics_ = false;
    std::uint64_t flush_covers_ = 0;      ///< those issued when the last flush began
    std::uint64_t wanted_ = 0;            ///< flushes follow each other until this one is complete
    std::vector<DeferredSignal> signals_; ///< each leaves when a flush has covered its data
};

class Sender final : public NetworkSender {
public:
    Sender(Worker& worker, const Registry* registry);

    void put(const Transfer& put) override { put_by_protocol(put, nullptr); }
    void get(const Transfer& get) override;
    void put_strided(const StridedTransfer& put) override { put_each_block(*this, put); }
    void get_strided(const StridedTransfer& get) override { get_each_block(*this, get); }
    void atomic(const Atomic& atomic) override;
    bool put_signal(const Transfer& put, const Atomic& signal) override {
        return put_by_protocol(put, &signal), true;
    }
    Ticket fence() override;

    /// The longest put or get that may take the hot path.
    std::size_t hot_limit() const { return protocols_.inline_limit(); }

private:
    friend Queue;

    void issue(int pe, fabric::Next next, std::size_t size, bool touches_device, const auto& post);
    void put_by_protocol(const Transfer& put, const Atomic* signal);
    void check_atomics(Queue& queue) const;
    bool advance() override;
    bool on_tick() override;

    std::vector<Queue*> advancing_;
};

} // namespace isoshmem::nic
