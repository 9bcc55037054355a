/* XXH32. It needs no table, runs at memory speed, and notices any change within one word. */
#include "model.h"

#define PRIME_1 0x9E3779B1u
#define PRIME_2 0x85EBCA77u
#define PRIME_3 0xC2B2AE3Du
#define PRIME_4 0x27D4EB2Fu
#define PRIME_5 0x165667B1u

PINF_INLINE uint32_t rotate(uint32_t value, int bits) {
    return value << bits | value >> (32 - bits);
}

PINF_INLINE uint32_t load(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

PINF_INLINE uint32_t mix(uint32_t lane, const uint8_t *bytes) {
    lane = rotate(lane + load(bytes) * PRIME_2, 13) * PRIME_1;
#if defined(__GNUC__)
    __asm__("" : "+r"(lane)); /* four scalar chains beat one chain of vector multiplies */
#endif
    return lane;
}

uint32_t pinf_checksum(const void *data, size_t bytes) {
    const uint8_t *next = data;
    size_t left = bytes;
    uint32_t hash = PRIME_5;
    if (left >= 16) {
        uint32_t a = PRIME_1 + PRIME_2, b = PRIME_2, c = 0, d = 0u - PRIME_1;
        for (; left >= 16; left -= 16, next += 16) {
            a = mix(a, next);
            b = mix(b, next + 4);
            c = mix(c, next + 8);
            d = mix(d, next + 12);
        }
        hash = rotate(a, 1) + rotate(b, 7) + rotate(c, 12) + rotate(d, 18);
    }
    hash += (uint32_t)bytes;
    for (; left >= 4; left -= 4, next += 4) {
        hash = rotate(hash + load(next) * PRIME_3, 17) * PRIME_4;
    }
    for (; left > 0; left--, next++) {
        hash = rotate(hash + *next * PRIME_5, 11) * PRIME_1;
    }
    hash = (hash ^ hash >> 15) * PRIME_2;
    hash = (hash ^ hash >> 13) * PRIME_3;
    return hash ^ hash >> 16;
}

/* Pairs of lanes. Left to themselves, compilers do not keep the sums in vectors. */
#if defined(__GNUC__) && (defined(__SSE2__) || defined(__ARM_NEON))
typedef uint64_t pairs __attribute__((vector_size(16)));
#else
typedef uint64_t pairs;
#endif

/* A fast disk outruns XXH32, so large reads hash only their Fletcher sums, which take two vector
 * additions. They notice any change in one or two words of a lane, and words that trade places.
 *
 * No word is widened: two lanes are summed as one 64-bit word, and the upper one alone as well.
 * Sums are linear, so the lower lane's are the difference. */
uint32_t pinf_summed_checksum(const uint8_t *data, uint32_t bytes) {
    enum { LANES = PINF_FORMAT_SUM_LANES, COUNT = 4 * LANES / sizeof(pairs) };
    pairs whole[2 * COUNT] = {0}, upper[2 * COUNT] = {0}; /* sums, then sums of sums */
    for (; bytes >= 4 * LANES; bytes -= 4 * LANES) {
        for (uint32_t i = 0; i < COUNT; i++, data += sizeof(pairs)) {
            pairs words;
            memcpy(&words, data, sizeof words);
            whole[COUNT + i] += whole[i] += words;
            upper[COUNT + i] += upper[i] += words >> 32;
        }
    }
    uint64_t lanes[2 * LANES];
    for (uint32_t i = 0; i < LANES; i++) {
        memcpy(&lanes[2 * i], (const uint8_t *)whole + 8 * i, 8);
        memcpy(&lanes[2 * i + 1], (const uint8_t *)upper + 8 * i, 8);
        lanes[2 * i] -= lanes[2 * i + 1] << 32;
    }
    return pinf_checksum(lanes, sizeof lanes);
}
