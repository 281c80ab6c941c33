#!/bin/sh
# Transciphers a small file, converts it to FheUint8 values, and adds them in a tfhe-rs program.
# Usage: examples/transcipher_and_add.sh [PARAMETERS]     It needs orpheus and cargo.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
add_bytes() {
    cargo build --manifest-path "$root/Cargo.toml" -q --release --workspace --example add_bytes
    "${CARGO_TARGET_DIR:-$root/target}/release/examples/add_bytes" "$@"
}

echo "Client: make the keys, and encrypt 16 bytes with AES"
orpheus aes keygen --parameters "${1:-hippogryph-128}" \
    --client-key "$work/client.key" --server-key "$work/server.key"
add_bytes keygen "$work/tfhe.key"
cd "$work"
orpheus aes conversion-key tfhe.key --output conversion.key
orpheus aes new-key --output aes.key
orpheus aes encrypt-key aes.key --output aes.key.tfhe
printf 'Add these bytes.' >data
orpheus aes seal data --key aes.key --output data.aes

echo "Server: transcipher, convert and add"
orpheus aes transcipher data.aes --encrypted-key aes.key.tfhe --output data.tfhe
orpheus aes convert data.tfhe --output data.uint8
cd "$root"
sum=$(add_bytes sum "$work/tfhe.key" "$work/data.uint8")

clear=$(od -An -v -tu1 "$work/data" | awk '{ for (i = 1; i <= NF; i++) s += $i } END { print s % 256 }')
echo "The encrypted sum is $sum, and the clear one is $clear"
test "$sum" = "$clear"
