/* Unicode's Normalization Form C, from tables in the file. */
#include "tokenizer.h"

/* A Hangul syllable is a leading consonant, a vowel, and a trailing consonant or none. */
enum {
    FIRST_SYLLABLE = 0xAC00,
    FIRST_LEAD = 0x1100,
    FIRST_VOWEL = 0x1161,
    NO_TRAIL = 0x11A7,
    LEADS = 19,
    VOWELS = 21,
    TRAILS = 28,
    SYLLABLES = LEADS * VOWELS * TRAILS
};

/* Below this, nothing decomposes and nothing combines with what is before it. */
enum { FIRST_ACCENTED = 0xC0 };

/* Syllables stay whole: composing would only put them together again. */
size_t pinf_decompose(const pinf_tokenizer_header *tables, uint32_t point, uint32_t *parts) {
    uint32_t marks[PINF_MAX_DECOMPOSED];
    size_t count = 0;
    for (int depth = 1; depth < PINF_MAX_DECOMPOSED && point >= FIRST_ACCENTED; depth++) {
        const uint64_t key = pinf_key_from(tables, tables->decompositions, point, 0);
        if (key >> 2 * PINF_TEXT_FORMAT_KEY_BITS != point) {
            break;
        }
        point = (uint32_t)(key >> PINF_TEXT_FORMAT_KEY_BITS) & PINF_KEY_MASK;
        marks[count] = (uint32_t)key & PINF_KEY_MASK;
        count += marks[count] != 0;
    }
    parts[0] = point;
    for (size_t i = 0; i < count; i++) {
        parts[count - i] = marks[i];
    }
    return count + 1;
}

static uint32_t combining_class(const pinf_tokenizer_header *tables, uint32_t point) {
    if (point < FIRST_ACCENTED) {
        return 0;
    }
    const uint32_t found = pinf_key_value(tables, tables->classes, point, 0);
    return found == PINF_TEXT_FORMAT_NO_TOKEN ? 0 : found & 0xFF;
}

static uint32_t composite(const pinf_tokenizer_header *tables, uint32_t first, uint32_t second) {
    const uint32_t lead = first - FIRST_LEAD, vowel = second - FIRST_VOWEL;
    const uint32_t syllable = first - FIRST_SYLLABLE, trail = second - NO_TRAIL;
    if (lead < LEADS && vowel < VOWELS) {
        return FIRST_SYLLABLE + (lead * VOWELS + vowel) * TRAILS;
    }
    if (syllable < SYLLABLES && syllable % TRAILS == 0 && trail >= 1 && trail < TRAILS) {
        return first + trail;
    }
    return second < FIRST_ACCENTED ? (uint32_t)PINF_TEXT_FORMAT_NO_TOKEN
                                   : pinf_key_value(tables, tables->compositions, first, second);
}

static uint32_t class_of(uint32_t tagged) {
    return tagged >> PINF_TEXT_FORMAT_KEY_BITS;
}

/* Tags each point with its class, and sorts each run of marks by it. */
static void order_marks(const pinf_tokenizer_header *tables, uint32_t *points, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t order = combining_class(tables, points[i]);
        const uint32_t tagged = points[i] | order << PINF_TEXT_FORMAT_KEY_BITS;
        size_t place = i;
        for (; order && place && class_of(points[place - 1]) > order; place--) {
            points[place] = points[place - 1];
        }
        points[place] = tagged;
    }
}

size_t pinf_compose(const pinf_tokenizer_header *tables, uint32_t *points, size_t count) {
    order_marks(tables, points, count);
    uint32_t *base = NULL;
    uint32_t last_class = 0;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t point = points[i] & PINF_KEY_MASK, order = class_of(points[i]);
        const bool reaches_base = base && (base == &points[kept - 1] || last_class < order);
        const uint32_t joined =
            reaches_base ? composite(tables, *base, point) : (uint32_t)PINF_TEXT_FORMAT_NO_TOKEN;
        if (joined != PINF_TEXT_FORMAT_NO_TOKEN) {
            *base = joined;
            continue;
        }
        base = order ? base : &points[kept];
        last_class = order;
        points[kept++] = point;
    }
    return kept;
}
