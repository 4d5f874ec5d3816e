// Buffers for outgoing messages, kept until the fabric has finished with them. The worker's lock guards it.
#pragma once

#include "base/scratch.hpp"
#include "progress/completion.hpp"

#include <list>
#include <vector>

namespace isoshmem::batched {

struct Message {
    Scratch buffer;
    Completion sent;
};

class MessagePool {
public:
    Message& take() {
        reclaim();
        if (idle_.empty()) {
            return messages_.emplace_back();
        }
        Message& message = *idle_.back();
        idle_.pop_back();
        return message;
    }

    /// It is not taken again until it has been sent.
    void give_back(Message& message) { (message.sent.done() ? idle_ : leaving_).push_back(&message); }

    /// Those that are being filled or sent.
    std::size_t in_use() {
        reclaim();
        return messages_.size() - idle_.size();
    }

private:
    void reclaim() {
        std::erase_if(leaving_,
                      [&](Message* one) { return one->sent.done() && (idle_.push_back(one), true); });
    }

    std::list<Message> messages_;
    std::vector<Message*> idle_;
    std::vector<Message*> leaving_;
};

} // namespace isoshmem::batched
