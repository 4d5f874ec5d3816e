// Which RDMA port UCX is given, and when its fence holds a put.
#include "fabric/ucx/capabilities.hpp"
#include "harness/catch.hpp"

using namespace isoshmem;

TEST_CASE("A PE takes the first of the fastest ports, and EFA only where UCX can flush it", "[policy]") {
    const auto rate = [](const std::string& port) { return port == "mlx5_0:1" ? 25.0 : 200.0; };
    const Resources three{"tcp/eth0", "rc_mlx5/mlx5_2:1", "rc_mlx5/mlx5_0:1", "dc_mlx5/mlx5_1:1",
                          "ud_verbs/a:1"};
    CHECK(choose_port(three, {1, 13}, rate) == "mlx5_1:1");
    CHECK(choose_port({"tcp/eth0"}, {1, 22}, rate).empty());
    CHECK(choose_port({"srd/efa_0:1"}, {1, 19}, rate).empty());
    CHECK(choose_port({"srd/efa_0:1"}, {1, 20}, rate) == "efa_0:1");
}

TEST_CASE("The NIC's fence holds a put only on mlx5, from UCX 1.22 on", "[policy]") {
    CHECK(fence_holds_puts({"rc_mlx5/mlx5_0:1", "tcp/eth0"}, {1, 22}));
    CHECK_FALSE(fence_holds_puts({"rc_mlx5/mlx5_0:1"}, {1, 21}));
    CHECK_FALSE(fence_holds_puts({"rc_verbs/mlx5_0:1"}, {1, 22}));
}
