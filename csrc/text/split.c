/* Cutting text into words. Each pattern cuts the pieces of the one before, at both ends of every
 * match. */
#include "tokenizer.h"

#define NO_MATCH SIZE_MAX

/* Real patterns pass over a character a few times. This stops one that would take for ever. */
enum { STEPS_PER_CHARACTER = 4 * PINF_TEXT_FORMAT_MAX_STEPS };

typedef struct {
    const pinf_pattern_step *steps;
    const uint32_t *sets; /* of each character */
    size_t count;
    int64_t patience;
} matcher;

static size_t match(matcher *self, uint32_t index, size_t at);

static bool holds(const matcher *self, const pinf_pattern_step *step, size_t at) {
    return at < self->count && (self->sets[at] & step->set);
}

/* Takes as many characters as it may, then gives them back until the rest matches. */
static size_t match_repeat(matcher *self, uint32_t index, size_t at) {
    const pinf_pattern_step *step = &self->steps[index];
    size_t taken = 0;
    while (taken < step->most && holds(self, step, at + taken)) {
        taken++;
    }
    self->patience -= (int64_t)taken;
    for (size_t tries = taken + 1; tries > step->least && self->patience > 0; tries--) {
        const size_t end = match(self, index + 1, at + tries - 1);
        if (end != NO_MATCH) {
            return end;
        }
    }
    return NO_MATCH;
}

/* Where a match from a step on ends. */
static size_t match(matcher *self, uint32_t index, size_t at) {
    while (self->patience-- > 0) {
        const pinf_pattern_step *step = &self->steps[index];
        if (step->kind == PINF_STEP_KIND_ACCEPT) {
            return at;
        }
        if (step->kind == PINF_STEP_KIND_REPEAT) {
            return match_repeat(self, index, at);
        }
        if (step->kind == PINF_STEP_KIND_NOT_AHEAD && holds(self, step, at)) {
            break;
        }
        const size_t end =
            step->kind == PINF_STEP_KIND_FORK ? match(self, index + 1, at) : NO_MATCH;
        if (end != NO_MATCH) {
            return end;
        }
        index = step->kind == PINF_STEP_KIND_NOT_AHEAD ? index + 1 : step->target;
    }
    return NO_MATCH;
}

static int split(pinf_encoder *encoder, uint32_t level, const uint32_t *points,
                 const uint32_t *sets, size_t count) {
    const pinf_tokenizer_header *tables = encoder->tables;
    if (level == tables->splits.count || !count) {
        return pinf_merge_word(encoder, points, count);
    }
    matcher pattern = {pinf_elements(tables, tables->steps), sets, count,
                       (int64_t)count * STEPS_PER_CHARACTER};
    size_t done = 0;
    for (size_t at = 0; at < count; at = pinf_next_place(at, done)) {
        const size_t end = match(&pattern, pinf_number_at(tables, tables->splits, level), at);
        if (pattern.patience <= 0) {
            return PINF_ERROR_MALFORMED;
        }
        if (end == NO_MATCH) {
            continue;
        }
        int status = split(encoder, level + 1, points + done, sets + done, at - done);
        if (status == PINF_OK) {
            status = split(encoder, level + 1, points + at, sets + at, end - at);
        }
        if (status != PINF_OK) {
            return status;
        }
        done = end;
    }
    return split(encoder, level + 1, points + done, sets + done, count - done);
}

int pinf_encode_words(pinf_encoder *encoder, const uint32_t *points, size_t count) {
    uint32_t *sets = pinf_take_work(encoder, count, sizeof *sets);
    if (!sets) {
        return PINF_ERROR_TEXT_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        sets[i] = pinf_character_sets(encoder->tables, points[i]);
    }
    return split(encoder, 0, points, sets, count);
}
