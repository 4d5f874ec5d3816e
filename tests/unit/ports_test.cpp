// Which RDMA port UCX is given, and when its fence holds a put.
#include "fabric/ucx/capabilities.hpp"
#include "harness/catch.hpp"

using namespace isoshmem;

TEST_CASE("UCX may take any RDMA port, but EFA only where it can flush it", "[policy]") {
    using Ports = std::set<std::string>;
    CHECK(usable_ports({"tcp/eth0", "rc_mlx5/mlx5_2:1", "dc_mlx5/mlx5_1:1", "ud_verbs/a:1"}, {1, 13}) ==
          Ports{"mlx5_1:1", "mlx5_2:1"});
    CHECK(usable_ports({"srd/efa_0:1"}, {1, 19}).empty());
    CHECK(usable_ports({"srd/efa_0:1"}, {1, 20}) == Ports{"efa_0:1"});
}

TEST_CASE("The NIC's fence holds a put only on mlx5, from UCX 1.22 on", "[policy]") {
    CHECK(fence_holds_puts({"rc_mlx5/mlx5_0:1", "tcp/eth0"}, {1, 22}));
    CHECK_FALSE(fence_holds_puts({"rc_mlx5/mlx5_0:1"}, {1, 21}));
    CHECK_FALSE(fence_holds_puts({"rc_verbs/mlx5_0:1"}, {1, 22}));
}
