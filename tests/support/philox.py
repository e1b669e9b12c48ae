"""The generator behind all random draws, written from its paper."""


def philox(counter, key):
    """Philox4x32-10, word by word as its paper gives it."""
    (c0, c1, c2, c3), (k0, k1) = counter, key
    for _ in range(10):
        high0, low0 = divmod(0xD2511F53 * c0, 2**32)
        high1, low1 = divmod(0xCD9E8D57 * c2, 2**32)
        c0, c1, c2, c3 = high1 ^ c1 ^ k0, low1, high0 ^ c3 ^ k1, low0
        k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
    return c0, c1, c2, c3


def philox64(key, first, second):
    def words(number):
        return divmod(number % 2**64, 2**32)[::-1]

    low, high, _, _ = philox(words(first) + words(second), words(key))
    return high << 32 | low
