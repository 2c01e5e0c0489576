"""Holds 500 MiB from malloc by Python integers alone, in which no scan finds an address."""

import ctypes

BLOCK_BYTES = 64 << 10
BLOCKS = (500 << 20) // BLOCK_BYTES

libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
libc.free.argtypes = [ctypes.c_void_p]


def new_block(number: int) -> int:
    address: int = libc.malloc(BLOCK_BYTES)
    ctypes.c_long.from_address(address).value = number
    return address


addresses = [new_block(number) for number in range(BLOCKS)]
if [ctypes.c_long.from_address(address).value for address in addresses] != list(range(BLOCKS)):
    raise SystemExit("blocks were overwritten")
for address in addresses:
    libc.free(address)
