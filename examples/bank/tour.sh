#!/bin/sh
# Watches the bank, retunes it and accelerates it. Run it in this folder, with `orpheus` installed:
#
#     ./tour.sh [MACHINE]
#
# The first build compiles tfhe-rs, which takes about ten minutes.
set -eu
machine=${1:-reference}

# Cargo.toml has a stand-in for ORPHEUS's URL. Git sends it to the clone that this script is in.
clone=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
export CARGO_NET_GIT_FETCH_WITH_CLI=true GIT_CONFIG_COUNT=1
export GIT_CONFIG_KEY_0="url.file://$clone.insteadOf" GIT_CONFIG_VALUE_0=https://git.example/orpheus
export RUSTFLAGS="${RUSTFLAGS--C target-cpu=native}"

bank() { cargo run --release --quiet -- "$@"; }
transfers() { printf '0 1 300\n1 2 5000\n2 0 50\n'; }

bank open 1000 200 70

echo "== As it is, watched"
transfers | bank serve watched
orpheus probe state/run.trace

echo "== Retuned for the kernel, with its accounts kept"
orpheus configuration orpheus "$machine" 2^-128 --trace state/run.trace \
    --keep PARAM_MESSAGE_2_CARRY_2_KS_PBS --output src/keys.rs
bank retune

echo "== Accelerated"
transfers | bank serve fast watched
orpheus probe state/run.trace
bank balances
