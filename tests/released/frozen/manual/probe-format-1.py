import struct


def record(kind, payload):
    return struct.pack("<II", kind, len(payload)) + payload


key, mask, q, message, noise = [1, 0, 1], [11, 22, 33], 97, 1, 2
body = (11 + 33 + message * q // 4 + noise) % q
shape = struct.pack("<IIQddBBBB", 3, 1, 4, 0, 0, 1, 1, len(b"fresh"), 0)
with open("toy.trace", "wb") as trace:
    trace.write(b"\x89ORPH\r\n\x1a" + struct.pack("<I", 1))
    trace.write(record(1, b"\0" + struct.pack("<3h", *key)))
    trace.write(record(2, shape + b"fresh" + struct.pack("<BQ4B", q - 1, message, *mask, body)))
    trace.write(record(5, b""))
