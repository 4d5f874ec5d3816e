// The floor between two nodes: the work of the OpenSHMEM programs, done with one TCP connection on
// loopback that both ends poll. Measurements have the names that they have there.
#include "../harness/workload.h"
#include "pair.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

static bool origin;
static int connection;
static long* buffer;
static unsigned long sum;

static void connect_over_loopback(int ends[2]) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr* name = (struct sockaddr*)&address;
    socklen_t length = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    require(listener >= 0 && bind(listener, name, length) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, name, &length) == 0,
            "listen on loopback");
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    require(ends[0] >= 0 && connect(ends[0], name, length) == 0, "connect over loopback");
    ends[1] = accept(listener, NULL, NULL);
    require(ends[1] >= 0, "accept a connection");
    close(listener);
    for (int end = 0; end < 2; ++end) {
        const int on = 1;
        require(setsockopt(ends[end], IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0, "set TCP_NODELAY");
    }
}

// The bytes that a non-blocking call moved.
static size_t progress(ssize_t result) {
    require(result > 0 || (result < 0 && errno == EAGAIN), "reach the other process");
    return result > 0 ? (size_t)result : 0;
}

static void send_all(const void* data, size_t bytes) {
    for (size_t sent = 0; sent < bytes;) {
        sent +=
            progress(send(connection, (const char*)data + sent, bytes - sent, MSG_DONTWAIT | MSG_NOSIGNAL));
    }
}

static void receive_all(void* data, size_t bytes) {
    for (size_t received = 0; received < bytes;) {
        received += progress(recv(connection, (char*)data + received, bytes - received, MSG_DONTWAIT));
    }
}

static void send_long(long value) {
    send_all(&value, sizeof value);
}

static long receive_long(void) {
    long value = 0;
    receive_all(&value, sizeof value);
    return value;
}

// Every small operation that needs an answer costs this much.
static void run_ping_pong(Trial trial) {
    sum = 0;
    for (long i = 0; i < trial.count; ++i) {
        if (origin) {
            send_long(i);
            sum += (unsigned long)receive_long();
        } else {
            const long ball = receive_long();
            send_long(ball);
            sum += (unsigned long)ball;
        }
    }
}

static void run_barrier(Trial trial) {
    sum = 0;
    for (long i = 0; i < trial.count; ++i) {
        send_long(i);
        sum += (unsigned long)receive_long();
    }
}

static bool check_sum(Trial trial) {
    return sum == sum_below(trial.count);
}

static void prepare_put(Trial trial) {
    fill_pattern(buffer, origin ? trial.bytes / sizeof(long) : 0, trial);
}

// The target acknowledges after each `window` messages and after the last.
static void put_with_window(Trial trial, long window) {
    for (long i = 1; i <= trial.count; ++i) {
        const bool acknowledged = i % window == 0 || i == trial.count;
        if (origin) {
            send_all(buffer, trial.bytes);
            if (acknowledged) {
                receive_long();
            }
        } else {
            receive_all(buffer, trial.bytes);
            if (acknowledged) {
                send_long(i);
            }
        }
    }
}

static void run_put(Trial trial) {
    put_with_window(trial, 1);
}

static void run_put_stream(Trial trial) {
    put_with_window(trial, STREAM_WINDOW);
}

static void prepare_get(Trial trial) {
    fill_pattern(buffer, origin ? 0 : trial.bytes / sizeof(long), trial);
}

static void run_get(Trial trial) {
    for (long i = 0; i < trial.count; ++i) {
        if (origin) {
            send_long(i);
            receive_all(buffer, trial.bytes);
        } else {
            receive_long();
            send_all(buffer, trial.bytes);
        }
    }
}

static bool check_buffer(Trial trial) {
    return holds_pattern(buffer, trial.bytes / sizeof(long), 1, trial);
}

static const Measurement measurements[] = {
    {"ping_pong", "8 bytes there and 8 bytes back", 8, .run = run_ping_pong, .check = check_sum},
    {"barrier", "both send 8 bytes, then receive", 0, .run = run_barrier, .check = check_sum},
    {"put", "the data there and an acknowledgement back", 8, SWEEP_MAX_BYTES, .prepare = prepare_put,
     .run = run_put, .check = check_buffer},
    {"get", "a request there and the data back", 8, SWEEP_MAX_BYTES, .prepare = prepare_get, .run = run_get,
     .check = check_buffer},
    {"put_stream", "one send for each put, and an acknowledgement after every 64", 8, SWEEP_MAX_BYTES,
     .prepare = prepare_put, .run = run_put_stream, .check = check_buffer},
    {0},
};

int main(int argc, char** argv) {
    int ends[2];
    connect_over_loopback(ends);
    origin = fork_pair();
    connection = ends[!origin];
    close(ends[origin]);
    buffer = allocate_pages(SWEEP_MAX_BYTES);
    return pair_main(argc, argv, measurements);
}
