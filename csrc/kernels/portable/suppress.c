/* Non-maximum suppression with no sort and no scratch. Each pass over the scores finds the next
 * detection, and tests for overlap only a candidate that would be the best of the pass so far. */
#include "../../core/kernel.h"

typedef struct {
    float score;
    uint32_t label, box;
} candidate;

typedef struct {
    const pinf_suppress_f32_params *limits;
    const float *corners;
    uint32_t *boxes, *labels;
    uint32_t found;
} detections;

int pinf_check_suppress_f32(const pinf_call *call) {
    const pinf_suppress_f32_params *limits = call->params;
    const pinf_operand *operands = call->operands;
    const uint64_t scores = (uint64_t)limits->boxes * limits->classes;
    bool sound = pinf_has_operands(call, 2, 4) && scores - 1 < INT32_MAX &&
                 pinf_is_whole(&operands[0], (uint64_t)limits->boxes * 16) &&
                 pinf_is_whole(&operands[1], scores * 4) && pinf_is_whole(&operands[5], 4);
    for (uint32_t i = 2; i < 5; i++) {
        sound = sound && pinf_is_whole(&operands[i], (uint64_t)limits->count * 4);
    }
    return sound ? 0 : PINF_ERROR_MALFORMED;
}

static float least(float a, float b) {
    return a < b ? a : b;
}

static float greatest(float a, float b) {
    return a > b ? a : b;
}

/* The intersection over the union. A box's corners may come in either order. */
static float overlap(const float *a, const float *b) {
    float area_a = 1, area_b = 1, shared = 1;
    for (int axis = 0; axis < 2; axis++) {
        float low_a = least(a[axis], a[axis + 2]), high_a = greatest(a[axis], a[axis + 2]);
        float low_b = least(b[axis], b[axis + 2]), high_b = greatest(b[axis], b[axis + 2]);
        area_a *= high_a - low_a;
        area_b *= high_b - low_b;
        shared *= greatest(least(high_a, high_b) - greatest(low_a, low_b), 0);
    }
    return shared > 0 ? shared / (area_a + area_b - shared) : 0;
}

static bool precedes(const candidate *a, const candidate *b) {
    if (a->score != b->score) {
        return a->score > b->score;
    }
    return a->label != b->label ? a->label < b->label : a->box < b->box;
}

static bool is_suppressed(const detections *kept, const candidate *next) {
    const float *own = kept->corners + (size_t)next->box * 4;
    uint32_t of_its_class = 0;
    for (uint32_t i = 0; i < kept->found; i++) {
        /* A damaged file may lay one output over another, so the index is bounded again. */
        size_t other = pinf_min(kept->boxes[i], kept->limits->boxes - 1);
        if (kept->labels[i] == next->label &&
            (++of_its_class == kept->limits->count_per_class ||
             overlap(own, kept->corners + other * 4) > kept->limits->most_overlap)) {
            return true;
        }
    }
    return false;
}

/* Replaces `last` by the best candidate after it that may be kept, if there is one. */
static bool advance(const detections *kept, const float *scores, candidate *last) {
    const pinf_suppress_f32_params *limits = kept->limits;
    candidate best = {limits->lowest_score, UINT32_MAX, 0};
    for (uint32_t box = 0; box < limits->boxes; box++) {
        for (uint32_t label = 0; label < limits->classes; label++) {
            candidate next = {*scores++, label, box};
            if (precedes(&next, &best) && (kept->found == 0 || precedes(last, &next)) &&
                !is_suppressed(kept, &next)) {
                best = next;
            }
        }
    }
    *last = best;
    return best.label != UINT32_MAX;
}

int pinf_suppress_f32_portable(const pinf_call *call, const pinf_window *window) {
    const pinf_operand *operands = call->operands;
    detections kept = {call->params, (const void *)operands[0].data, (void *)operands[2].data,
                       (void *)operands[3].data, 0};
    float *scores = (void *)operands[4].data;
    (void)window;
    for (uint32_t i = 2; i < 5; i++) {
        memset(operands[i].data, 0, (size_t)kept.limits->count * 4);
    }
    candidate last = {0, 0, 0};
    while (kept.found < kept.limits->count && advance(&kept, (void *)operands[1].data, &last)) {
        kept.boxes[kept.found] = last.box;
        kept.labels[kept.found] = last.label;
        scores[kept.found++] = last.score;
    }
    memcpy(operands[5].data, &kept.found, sizeof kept.found);
    return PINF_OK;
}
