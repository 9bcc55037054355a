/* Checking a tokenizer's tables, and looking things up in them. Tables that are out of order give
 * wrong tokens, but nothing out of bounds. */
#include "tokenizer.h"

enum {
    KNOWN_OPTIONS = PINF_TEXT_OPTION_COMPOSE | PINF_TEXT_OPTION_WHOLE_WORDS |
    PINF_TEXT_OPTION_CHARACTERS | PINF_TEXT_OPTION_CHAT | PINF_TEXT_OPTION_CHAT_SYSTEM
};

static bool fits(pinf_text_array array, size_t element_bytes, size_t bytes) {
    return array.offset % 8 == 0 && array.offset <= bytes &&
           array.count <= (bytes - array.offset) / element_bytes;
}

static bool arrays_fit(const pinf_tokenizer_header *tables, size_t bytes) {
    const pinf_text_array numbers[] = {tables->bounds, tables->byte_tokens, tables->merged,
                                       tables->lookup, tables->splits,      tables->opening,
                                       tables->stops};
    const pinf_text_array keys[] = {tables->merges, tables->classes, tables->decompositions,
                                    tables->compositions};
    bool sound = fits(tables->text, 1, bytes) &&
                 fits(tables->added, sizeof(pinf_added_token), bytes) &&
                 fits(tables->ranges, sizeof(pinf_character_range), bytes) &&
                 fits(tables->steps, sizeof(pinf_pattern_step), bytes);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        sound &= fits(numbers[i], sizeof(uint32_t), bytes);
    }
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        sound &= fits(keys[i], sizeof(uint64_t), bytes);
    }
    for (size_t i = 0; i < sizeof tables->joints / sizeof *tables->joints; i++) {
        sound &= fits(tables->joints[i], 1, bytes);
    }
    return sound && tables->bounds.count >= 2 && tables->bounds.count - 2 <= PINF_KEY_MASK &&
           tables->byte_tokens.count == 256 && tables->ranges.count >= 1;
}

/* More than any token may be long, if the bounds are out of order or outside the text. */
static uint32_t longest_token(const pinf_tokenizer_header *tables) {
    const uint32_t *bounds = pinf_elements(tables, tables->bounds);
    uint32_t longest = 0;
    for (uint32_t i = 1; i < tables->bounds.count; i++) {
        if (bounds[i] < bounds[i - 1] || bounds[i] > tables->text.count) {
            return UINT32_MAX;
        }
        longest = bounds[i] - bounds[i - 1] > longest ? bounds[i] - bounds[i - 1] : longest;
    }
    return longest;
}

static bool all_below(const pinf_tokenizer_header *tables, pinf_text_array array, uint32_t end) {
    bool sound = true;
    for (uint32_t i = 0; i < array.count; i++) {
        sound &= pinf_number_at(tables, array, i) < end;
    }
    return sound;
}

static bool tokens_exist(const pinf_tokenizer_header *tables) {
    const uint32_t end = tables->bounds.count - 1;
    const uint64_t *merges = pinf_elements(tables, tables->merges);
    const pinf_added_token *added = pinf_elements(tables, tables->added);
    bool sound = all_below(tables, tables->merged, end) && all_below(tables, tables->lookup, end) &&
                 all_below(tables, tables->opening, end);
    for (uint32_t i = 0; i < tables->byte_tokens.count; i++) {
        const uint32_t token = pinf_number_at(tables, tables->byte_tokens, i);
        sound &= token < end || token == PINF_TEXT_FORMAT_NO_TOKEN;
    }
    for (uint32_t i = 0; i < tables->merges.count; i++) {
        sound &= (merges[i] & PINF_KEY_MASK) < tables->merged.count;
    }
    for (uint32_t i = 0; i < tables->added.count; i++) {
        sound &= added[i].token < end && pinf_spelling_of(tables, added[i].token).count > 0;
    }
    return sound;
}

/* Every path goes forward, and the last step accepts. */
static bool patterns_end(const pinf_tokenizer_header *tables) {
    const pinf_pattern_step *steps = pinf_elements(tables, tables->steps);
    const uint32_t count = tables->steps.count;
    bool sound = count <= PINF_TEXT_FORMAT_MAX_STEPS &&
                 tables->splits.count <= PINF_TEXT_FORMAT_MAX_SPLITS &&
                 all_below(tables, tables->splits, count) &&
                 (!count || steps[count - 1].kind == PINF_STEP_KIND_ACCEPT);
    for (uint32_t i = 0; sound && i < count; i++) {
        const bool leaps =
            steps[i].kind == PINF_STEP_KIND_FORK || steps[i].kind == PINF_STEP_KIND_JUMP;
        sound = steps[i].kind <= PINF_STEP_KIND_JUMP &&
                (!leaps || (steps[i].target > i && steps[i].target < count));
    }
    return sound;
}

int pinf_tokenizer_open(pinf_tokenizer *tokenizer, const void *data, size_t bytes) {
    const pinf_tokenizer_header *tables = data;
    if (!tokenizer) {
        return PINF_ERROR_ARGUMENT;
    }
    if (!data) {
        return PINF_ERROR_NO_TOKENIZER;
    }
    if ((uintptr_t)data % PINF_ALIGNMENT) {
        return PINF_ERROR_ALIGNMENT;
    }
    if (bytes < sizeof *tables) {
        return PINF_ERROR_MALFORMED;
    }
    if (tables->version != PINF_TEXT_FORMAT_VERSION || tables->options & ~(uint32_t)KNOWN_OPTIONS) {
        return PINF_ERROR_VERSION;
    }
    const uint32_t longest = arrays_fit(tables, bytes) ? longest_token(tables) : UINT32_MAX;
    if (longest > PINF_TEXT_FORMAT_MAX_TOKEN_BYTES || !tokens_exist(tables) ||
        !patterns_end(tables)) {
        return PINF_ERROR_MALFORMED;
    }
    *tokenizer = (pinf_tokenizer){data, longest};
    return PINF_OK;
}

int pinf_has_chat_format(const pinf_tokenizer *tokenizer) {
    return tokenizer && (pinf_tables_of(tokenizer)->options & PINF_TEXT_OPTION_CHAT);
}

const char *pinf_token_text(const pinf_tokenizer *tokenizer, int32_t token, size_t *bytes) {
    const pinf_tokenizer_header *tables = tokenizer ? pinf_tables_of(tokenizer) : NULL;
    if (!tables || (uint32_t)token >= tables->bounds.count - 1) {
        *bytes = 0;
        return "";
    }
    const pinf_spelling spelling = pinf_spelling_of(tables, (uint32_t)token);
    *bytes = spelling.count;
    return (const char *)spelling.bytes;
}

uint64_t pinf_key_from(const pinf_tokenizer_header *tables, pinf_text_array keys, uint32_t first,
                       uint32_t second) {
    const uint64_t *sorted = pinf_elements(tables, keys);
    const uint64_t wanted = ((uint64_t)first << PINF_TEXT_FORMAT_KEY_BITS | second)
                            << PINF_TEXT_FORMAT_KEY_BITS;
    uint32_t low = 0, high = keys.count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (sorted[middle] < wanted) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < keys.count ? sorted[low] : UINT64_MAX;
}

uint32_t pinf_key_value(const pinf_tokenizer_header *tables, pinf_text_array keys, uint32_t first,
                        uint32_t second) {
    const uint64_t key = pinf_key_from(tables, keys, first, second);
    const uint64_t pair = (uint64_t)first << PINF_TEXT_FORMAT_KEY_BITS | second;
    return key >> PINF_TEXT_FORMAT_KEY_BITS == pair ? (uint32_t)key & PINF_KEY_MASK
                                                    : (uint32_t)PINF_TEXT_FORMAT_NO_TOKEN;
}

uint32_t pinf_character_sets(const pinf_tokenizer_header *tables, uint32_t point) {
    const pinf_character_range *range = pinf_elements(tables, tables->ranges);
    for (uint32_t count = tables->ranges.count; count > 1; count -= count / 2) {
        range += range[count / 2].first <= point ? count / 2 : 0;
    }
    return range->sets;
}
