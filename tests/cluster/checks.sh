# shellcheck shell=bash
# Checks of whole jobs. Each prints one line that begins with PASS, FAIL or SKIP, which `run` counts.

time_limit=40

fail() { echo "FAIL $1"; }
skip() { echo "SKIP $1: $2"; }

# usage: expect succeeds|fails NAME PATTERN COMMAND...
# The command must end by itself within the time limit, and print a line that matches the pattern.
expect() {
    local expected=$1 name=$2 pattern=$3 start=$SECONDS output status=0 actual=succeeds
    shift 3
    output=$(mktemp)
    timeout --kill-after 3 "$time_limit" "$@" >"$output" 2>&1 </dev/null || status=$?
    ((status == 0)) || actual=fails
    ((SECONDS - start < time_limit)) || actual=hangs

    if [[ $actual == "$expected" ]] && grep -Eq -- "$pattern" "$output"; then
        echo "PASS $name ($((SECONDS - start)) s)"
    else
        fail "$name: expected that it $expected with /$pattern/; it $actual with status $status"
        { echo "\$ $*" && tail -n 30 "$output"; } | sed 's/^/    /'
    fi
    rm -f "$output"
}
