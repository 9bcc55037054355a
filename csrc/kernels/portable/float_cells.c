/* Float RNN, GRU and LSTM cells, one step of one batch item to a row.
 *
 * The weights are stored a state element to a line, so that the product is a series of scaled
 * additions of whole lines. Those vectorize without reordering any sum. */
#include "../../core/kernel.h"
#include "float_math.h"

#define MOST_UNITS 16384u

typedef struct {
    const float *shares;
    const float *vectors;
    const float *weights;
    float *sums; /* gates + 1 lines of scratch */
    float *hidden;
    float *cell; /* the hidden state again where there is only one */
    size_t units;
} cell_step;

typedef void step_function(const void *params, const cell_step *step);

static int check_cell(const pinf_call *call, uint32_t gates, uint32_t vectors, uint32_t states) {
    const pinf_float_cell *cell = call->params;
    const pinf_operator *op = call->op;
    const uint64_t line = (uint64_t)op->channels * sizeof(float);
    bool sound = op->channels <= MOST_UNITS && op->split == 0 && cell->batch > 0 &&
                 op->rows % cell->batch == 0 && pinf_has_operands(call, 1 + states, 1 + states) &&
                 pinf_has_rows(&call->operands[0], op->rows, gates * line) &&
                 pinf_has_rows(&call->operands[1 + states], op->rows, line) &&
                 pinf_has_table(call, (vectors + gates * op->channels) * line) &&
                 op->scratch_bytes >= (gates + 1) * line;
    for (uint32_t i = 0; sound && i < states; i++) {
        sound = pinf_is_whole(&call->operands[1 + i], cell->batch * line) &&
                pinf_is_whole(&call->operands[2 + states + i], cell->batch * line);
    }
    return sound ? 0 : PINF_ERROR_MALFORMED;
}

int pinf_check_rnn_f32(const pinf_call *call) {
    return check_cell(call, 1, 0, 1);
}

int pinf_check_gru_f32(const pinf_call *call) {
    return check_cell(call, 3, 1, 1);
}

int pinf_check_lstm_f32(const pinf_call *call) {
    return check_cell(call, 4, 3, 2);
}

/* sums[i] += state[k] * weights[k * stride + i], for i below `count` and k below `units`. */
static void add_products(float *restrict sums, size_t count, const float *restrict state,
                         size_t units, const float *restrict weights, size_t stride) {
    size_t k = 0;
    for (; k + 4 <= units; k += 4) {
        const float *w = weights + k * stride;
        const float a = state[k], b = state[k + 1], c = state[k + 2], d = state[k + 3];
        for (size_t i = 0; i < count; i++) {
            sums[i] +=
                (a * w[i] + b * w[stride + i]) + (c * w[2 * stride + i] + d * w[3 * stride + i]);
        }
    }
    for (; k < units; k++) {
        for (size_t i = 0; i < count; i++) {
            sums[i] += state[k] * weights[k * stride + i];
        }
    }
}

/* sums[i] += left[i] * right[i]. */
static void add_pairs(float *sums, const float *left, const float *right, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sums[i] += left[i] * right[i];
    }
}

static void clip_all(float *values, size_t count, float low, float high) {
    for (size_t i = 0; i < count; i++) {
        values[i] = pinf_clip(values[i], low, high);
    }
}

static void activate(const pinf_cell_activation *activation, float *values, size_t count) {
    const float slope = activation->slope, offset = activation->offset;
    if (activation->curve == PINF_CELL_CURVE_SIGMOID) {
        for (size_t i = 0; i < count; i++) {
            values[i] = pinf_sigmoid(slope * values[i] + offset);
        }
    } else if (activation->curve == PINF_CELL_CURVE_TANH) {
        for (size_t i = 0; i < count; i++) {
            values[i] = pinf_tanh(slope * values[i] + offset);
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            values[i] = slope * values[i] + offset;
        }
    }
    clip_all(values, count, activation->low, activation->high);
}

static void finish_gates(const pinf_float_cell *cell, float *sums, size_t count) {
    clip_all(sums, count, cell->sum_low, cell->sum_high);
    activate(&cell->gate, sums, count);
}

static void finish_candidate(const pinf_float_cell *cell, float *sums, size_t count) {
    clip_all(sums, count, cell->sum_low, cell->sum_high);
    activate(&cell->candidate, sums, count);
}

static void step_rnn(const void *params, const cell_step *step) {
    const size_t units = step->units;
    memmove(step->sums, step->shares, units * sizeof(float));
    add_products(step->sums, units, step->hidden, units, step->weights, units);
    finish_candidate(params, step->sums, units);
    memmove(step->hidden, step->sums, units * sizeof(float));
}

static void step_gru(const void *params, const cell_step *step) {
    const pinf_gru_f32_params *gru = params;
    const size_t units = step->units;
    float *update = step->sums, *reset = update + units, *recalled = reset + units;
    float *candidate = recalled + units, *hidden = step->hidden;
    memmove(update, step->shares, 2 * units * sizeof(float));
    memmove(recalled, step->vectors, units * sizeof(float));
    memmove(candidate, step->shares + 2 * units, units * sizeof(float));
    add_products(update, (gru->reset_after ? 3 : 2) * units, hidden, units, step->weights,
                 3 * units);
    finish_gates(&gru->cell, update, 2 * units);
    if (gru->reset_after) {
        add_pairs(candidate, reset, recalled, units);
    } else {
        for (size_t i = 0; i < units; i++) {
            reset[i] *= hidden[i];
            candidate[i] += recalled[i];
        }
        add_products(candidate, units, reset, units, step->weights + 2 * units, 3 * units);
    }
    finish_candidate(&gru->cell, candidate, units);
    for (size_t i = 0; i < units; i++) {
        hidden[i] = update[i] * hidden[i] + (1.0f - update[i]) * candidate[i];
    }
}

static void step_lstm(const void *params, const cell_step *step) {
    const pinf_lstm_f32_params *lstm = params;
    const size_t units = step->units;
    float *admit = step->sums, *keep = admit + units, *candidate = keep + units;
    float *emit = candidate + units, *shown = emit + units, *cell = step->cell;
    memmove(admit, step->shares, 4 * units * sizeof(float));
    add_products(admit, 4 * units, step->hidden, units, step->weights, 4 * units);
    add_pairs(admit, step->vectors, cell, units);
    add_pairs(keep, step->vectors + units, cell, units);
    finish_gates(&lstm->cell, admit, 2 * units);
    finish_candidate(&lstm->cell, candidate, units);
    for (size_t i = 0; i < units; i++) {
        cell[i] = keep[i] * cell[i] + admit[i] * candidate[i];
    }
    clip_all(cell, units, lstm->cell_low, lstm->cell_high);
    add_pairs(emit, step->vectors + 2 * units, cell, units);
    finish_gates(&lstm->cell, emit, units);
    memmove(shown, cell, units * sizeof(float));
    activate(&lstm->output, shown, units);
    for (size_t i = 0; i < units; i++) {
        step->hidden[i] = emit[i] * shown[i];
    }
}

static int run_cell(const pinf_call *call, const pinf_window *window, uint32_t vectors,
                    step_function *advance) {
    const pinf_float_cell *cell = call->params;
    const uint32_t states = call->op->input_count - 1u, batch = cell->batch;
    const pinf_operand *inputs = call->operands, *outputs = inputs + 1 + states;
    const size_t line = call->op->channels * sizeof(float);
    cell_step step;
    step.units = call->op->channels;
    step.vectors = (const void *)window->weights;
    step.weights = step.vectors + vectors * step.units;
    step.sums = (void *)window->scratch;
    for (uint32_t i = 1; window->row_begin == 0 && i <= states; i++) {
        memmove(outputs[i].data, inputs[i].data, batch * line);
    }
    for (uint32_t done = window->row_begin; done < window->row_end; done++) {
        const uint32_t item = done % batch;
        const uint32_t row = cell->reverse ? call->op->rows - batch - (done - item) + item : done;
        step.shares = pinf_row(inputs, row);
        step.hidden = (void *)(outputs[1].data + item * line);
        step.cell = (void *)(outputs[states].data + item * line);
        advance(call->params, &step);
        memmove(pinf_row(outputs, row), step.hidden, line);
    }
    return PINF_OK;
}

int pinf_rnn_f32_portable(const pinf_call *call, const pinf_window *window) {
    return run_cell(call, window, 0, step_rnn);
}

int pinf_gru_f32_portable(const pinf_call *call, const pinf_window *window) {
    return run_cell(call, window, 1, step_gru);
}

int pinf_lstm_f32_portable(const pinf_call *call, const pinf_window *window) {
    return run_cell(call, window, 3, step_lstm);
}
