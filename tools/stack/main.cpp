// Prints the stack of a PE that has crashed, unless another PE of its job on this host has done so.
//
// The arguments are numbers: the job's id, the PE, its process, the signal, and the addresses of the frames.
#include "base/descriptor.hpp"
#include "diagnostics/debug_info.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

namespace isoshmem {
namespace {

/// Whoever binds the job's socket prints. The others wait for it, or their PEs' end would cut it short.
class Election {
public:
    explicit Election(std::string_view job) : socket_(socket(AF_UNIX, SOCK_STREAM, 0)) {
        sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
        fmt::format("isoshmem-crash-{}", job).copy(name.sun_path + 1, sizeof name.sun_path - 1);
        const auto* const address = reinterpret_cast<const sockaddr*>(&name);
        if (bind(socket_.number(), address, sizeof name) == 0 || errno != EADDRINUSE) {
            listen(socket_.number(), SOMAXCONN);
            return;
        }
        for (int tries = 0; tries < 100 && connect(socket_.number(), address, sizeof name) != 0; ++tries) {
            usleep(10'000); // the winner is about to listen
        }
        ucred winner{};
        socklen_t size = sizeof winner;
        is_won_ = getsockopt(socket_.number(), SOL_SOCKET, SO_PEERCRED, &winner, &size) != 0 ||
                  winner.uid != geteuid();
    }

    bool is_won() const { return is_won_; }

    void await_winner() const {
        pollfd closing{.fd = socket_.number(), .events = POLLIN, .revents = 0};
        poll(&closing, 1, -1);
    }

    /// Leaves a process that answers the PEs which crash before the launcher has ended them.
    void announce_end() const {
        if (fork() == 0) {
            for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
                close(stream);
            }
            alarm(2);
            while (Descriptor(accept(socket_.number(), nullptr, nullptr))) {
            }
        }
    }

private:
    Descriptor socket_;
    bool is_won_ = true;
};

std::string describe_stack(pid_t process, std::span<char*> addresses) {
    std::vector<const void*> stack;
    for (const char* const address : addresses) {
        // The first is that of an instruction, and the others follow a call.
        stack.push_back(reinterpret_cast<const void*>(std::stoull(address) + (stack.empty() ? 1 : 0)));
    }
    std::string text;
    for (int number = 0; const SourcePlace& place : places_in_process(process, stack)) {
        text += fmt::format("  #{} {}\n", number++, place.describe());
        if (place.function == "main") {
            break;
        }
    }
    return text;
}

void report_crash(std::span<char*> words) {
    // The PE must not outlive its crash for long, and has blocked who knows which signals.
    sigset_t none{};
    sigprocmask(SIG_SETMASK, &none, nullptr);
    std::signal(SIGALRM, SIG_DFL);
    alarm(20);
    // Or the launcher would think that the PE is still connected.
    for (int number = STDERR_FILENO + 1; number < FD_SETSIZE; ++number) {
        close(number);
    }

    const Election election(words[0]);
    if (!election.is_won()) {
        return election.await_winner();
    }
    fmt::print(stderr, "isoshmem: PE {}: {}. Its stack:\n{}", words[1], strsignal(std::stoi(words[3])),
               describe_stack(std::stoi(words[2]), words.subspan(4)));
    election.announce_end();
}

} // namespace
} // namespace isoshmem

int main(int argc, char** argv) try {
    if (argc < 5) {
        std::fputs("isoshmem-stack: only the library runs this program, when a PE crashes.\n", stderr);
        return 2;
    }
    isoshmem::report_crash({argv + 1, argv + argc});
} catch (const std::exception& error) {
    std::fprintf(stderr, "isoshmem-stack: %s\n", error.what());
    return 1;
}
