// The protocol is specified in Flux's RFC 13. Requests and replies are lines of fields, each name=value.
#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "job/bootstrap/pmi.hpp"
#include "job/launch_environment.hpp"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <map>
#include <mutex>
#include <sstream>

namespace isoshmem {
namespace {

Descriptor connect_to_port(const std::string& address) {
    const std::size_t colon = address.rfind(':');
    addrinfo wanted{};
    wanted.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(address.substr(0, colon).c_str(), address.substr(colon + 1).c_str(),
                                      &wanted, &found)) {
        fail("cannot find the launcher at PMI_PORT={}: {}. Start the job without -pmi-port.", address,
             gai_strerror(error));
    }
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
    for (; found != nullptr; found = found->ai_next) {
        const Descriptor connection(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
        if (connect(connection.number(), found->ai_addr, found->ai_addrlen) == 0) {
            return connection.above_standard_streams();
        }
    }
    fail_with_errno(fmt::format("cannot connect to the launcher at PMI_PORT={}", address));
}

class Pmi1Bootstrap final : public PmiBootstrap {
public:
    Pmi1Bootstrap() {
        if (const std::optional<int> inherited = number_in("PMI_FD")) {
            // A copy, since an MPI library in this process closes the original.
            socket_ = Descriptor(fcntl(*inherited, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
            rank = number_in("PMI_RANK").value_or(0);
            size = number_in("PMI_SIZE").value_or(1);
        } else {
            const char* const port = std::getenv("PMI_PORT");
            socket_ = connect_to_port(port != nullptr ? port : "");
            ask(fmt::format("cmd=initack pmiid={}", number_in("PMI_ID").value_or(0)));
            size = std::stoi(field_of(receive(), "size"));
            rank = std::stoi(field_of(receive(), "rank"));
            receive(); // the launcher's debug level
        }
        ask("cmd=init pmi_version=1 pmi_subversion=1");
        longest_value = std::min(longest_value, std::stoul(field_of(ask("cmd=get_maxes"), "vallen_max")) - 1);
        store_ = field_of(ask("cmd=get_my_kvsname"), "kvsname");
        Fields mapping = exchange(fmt::format("cmd=get kvsname={} key={}", store_, mapping_key));
        note_mapping(mapping["value"]); // not every launcher has one
    }

    void abort(int status, const std::string& line) override {
        Bootstrap::abort(status, line);
        // The launcher now ends every PE. If this one ended first, it would report that as a failure of its
        // own.
        if (send(fmt::format("cmd=abort exitcode={}", status))) {
            pollfd hang_up{socket_.number(), POLLRDHUP, 0};
            poll(&hang_up, 1, 5000);
        }
    }

    void disconnect() override {
        try {
            ask("cmd=finalize");
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): MPI_Finalize has said it already
        }
    }

private:
    using Fields = std::map<std::string, std::string>;

    void put(const std::string& key, const std::string& value) override {
        ask(fmt::format("cmd=put kvsname={} key={} value={}", store_, key, value));
    }

    void fence() override { ask("cmd=barrier_in"); }

    std::string get(const std::string& key) override {
        return field_of(ask(fmt::format("cmd=get kvsname={} key={}", store_, key)), "value");
    }

    static std::string field_of(const Fields& reply, const std::string& name) {
        const auto field = reply.find(name);
        if (field == reply.end()) {
            fail("the launcher's PMI reply lacks {}. Use a launcher with PMI 1.1 or PMIx.", name);
        }
        return field->second;
    }

    [[noreturn]] static void fail_for_hang_up() {
        fail("the connection to the launcher (PMI_FD or PMI_PORT) is closed. It serves one program, and only "
             "until MPI_Finalize; a wrapper must leave its descriptor open. Or use oshrun.");
    }

    Fields exchange(const std::string& request) {
        const std::scoped_lock lock(mutex_);
        if (!send(request)) {
            fail_for_hang_up();
        }
        return receive();
    }

    Fields ask(const std::string& request) {
        Fields reply = exchange(request);
        if (reply.contains("rc") && reply["rc"] != "0") {
            fail("the launcher refused the PMI request \"{}\" ({}). Another PE may have ended.",
                 request.substr(0, request.find(" value=")),
                 reply.contains("msg") ? reply["msg"] : reply["rc"]);
        }
        return reply;
    }

    bool send(const std::string& request) const {
        const std::string line = request + '\n';
        return TEMP_FAILURE_RETRY(::send(socket_.number(), line.data(), line.size(), MSG_NOSIGNAL)) ==
               std::ssize(line);
    }

    Fields receive() {
        while (received_.find('\n') == std::string::npos) {
            std::array<char, 1024> buffer{};
            const ssize_t count = TEMP_FAILURE_RETRY(recv(socket_.number(), buffer.data(), buffer.size(), 0));
            if (count <= 0) {
                fail_for_hang_up();
            }
            received_.append(buffer.data(), static_cast<std::size_t>(count));
        }
        std::istringstream line(received_.substr(0, received_.find('\n')));
        received_.erase(0, received_.find('\n') + 1);
        Fields fields;
        for (std::string word; line >> word;) {
            fields[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
        }
        return fields;
    }

    Descriptor socket_;
    std::mutex mutex_; ///< held from a request to its reply
    std::string received_;
    std::string store_;
};

} // namespace

std::unique_ptr<Bootstrap> connect_by_pmi1() {
    return std::make_unique<Pmi1Bootstrap>();
}

} // namespace isoshmem
