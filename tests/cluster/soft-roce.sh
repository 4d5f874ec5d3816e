# shellcheck shell=bash
# Gives the guest a Soft-RoCE device on a dummy interface, and has UCX and libfabric use it.

[[ $HOSTNAME == guest ]] || { echo "Start this through tests/cluster/run." >&2 && exit 2; }

ip link set lo up
ip link add wire type dummy
ip address add 10.77.0.1/24 dev wire
ip link set wire up
rdma link add rxe0 type rxe netdev wire
ulimit -l unlimited

# UCX 1.13 hangs on this device unless told which GID to use.
export UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES=rxe0:1 UCX_IB_GID_INDEX=0
# By default ofi_rxm asks for a longer completion queue than this device has.
export FI_UNIVERSE_SIZE=16
