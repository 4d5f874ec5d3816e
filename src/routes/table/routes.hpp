// All of a PE's routes. A table whose context is destroyed keeps its connections and serves the next context,
// so that creating contexts is cheap and no endpoint closes while the job runs. Thread-safe.
#pragma once

#include "routes/network/network.hpp"
#include "routes/table/route_table.hpp"

namespace isoshmem {

class Routes {
public:
    Routes(const Settings& settings, const Layout& layout, const NodeMemory& memory)
        : transport(settings, layout, memory),
          mailbox(memory.segments(), layout.my_pe(), transport.progress) {}
    Routes(const Routes&) = delete;
    Routes& operator=(const Routes&) = delete;
    ~Routes() { transport.progress.agent().stop(); }

    /// The first is the default context's. Throws an Error if a new one is needed and cannot be made.
    RouteTable& take_table() {
        const std::scoped_lock lock(mutex_);
        if (idle_.empty()) {
            Channel* const channel = !network          ? nullptr
                                     : tables_.empty() ? &network->service()
                                                       : &network->add_channel();
            return tables_.emplace_back(transport, mailbox, channel);
        }
        RouteTable& table = *idle_.back();
        idle_.pop_back();
        return table;
    }

    void give_back(RouteTable& table) {
        const std::scoped_lock lock(mutex_);
        idle_.push_back(&table);
    }

    /// Starts completing all that this PE has under way, whichever thread and context it belongs to.
    Flush flush_all() {
        const std::scoped_lock lock(mutex_);
        Flush flush;
        for (const RouteTable& table : tables_) {
            flush.add(table);
        }
        return flush;
    }

    Transport transport;
    MailboxServer mailbox;
    std::unique_ptr<Network> network; ///< null in a job of one node

private:
    std::mutex mutex_;
    std::list<RouteTable> tables_;
    std::vector<RouteTable*> idle_;
};

} // namespace isoshmem
