/* Proves that every offset and size in a file stays in bounds. Each operation's own check then
 * compares its parameters with these views, so running needs no more checks. */
#include "model.h"

/* Keeps index arithmetic within 32 bits, signed or not. */
#define MAX_EXTENT 0x7FFFFFFFu

static bool within(uint64_t offset, uint64_t bytes, uint64_t limit) {
    return offset <= limit && bytes <= limit - offset;
}

PINF_INLINE bool section_is_sound(const pinf_header *header, const pinf_section *section,
                                  uint32_t record_bytes) {
    uint32_t alignment = record_bytes % 8 ? 4 : 8;
    bool stride_suits = record_bytes == 1 ? section->stride == 1
                                          : section->stride >= record_bytes &&
                                                (section->stride & (alignment - 1)) == 0;
    return stride_suits && section->offset % PINF_FORMAT_ALIGNMENT == 0 &&
           within(section->offset, (uint64_t)section->count * section->stride,
                  header->metadata_bytes);
}

static bool sections_are_sound(const pinf_header *header) {
    /* In the header's order. */
    static const uint8_t record_bytes[] = {sizeof(pinf_port),
                                           sizeof(pinf_port),
                                           sizeof(pinf_stage),
                                           sizeof(pinf_operator),
                                           sizeof(pinf_view),
                                           sizeof(pinf_read),
                                           1,
                                           1,
                                           1,
                                           1,
                                           1};
    const uint8_t *first = (const uint8_t *)header + offsetof(pinf_header, inputs);
    for (uint32_t i = 0; i < sizeof record_bytes; i++) {
        const pinf_section *section = (const pinf_section *)(const void *)first + i;
        if (!section_is_sound(header, section, record_bytes[i])) {
            return false;
        }
    }
    return header->metadata_bytes % PINF_FORMAT_ALIGNMENT == 0;
}

/* The bytes are aligned, clear of the instance, and followed by the over-read allowance. */
static bool in_region(const pinf_header *header, uint32_t region, uint32_t offset, uint64_t bytes,
                      bool written) {
    uint32_t limit = 0;
    if (region == PINF_REGION_CONSTANTS && !written) {
        limit = header->constants.count;
    } else if (region == PINF_REGION_FAST) {
        limit = header->fast_bytes;
    } else if (region == PINF_REGION_ARENA && offset >= PINF_FORMAT_INSTANCE_BYTES +
                                                            header->operators.count +
                                                            pinf_session_bytes(header)) {
        limit = header->ram_bytes;
    }
    return offset % PINF_FORMAT_ALIGNMENT == 0 && bytes <= MAX_EXTENT &&
           within(offset, bytes + PINF_FORMAT_OVERREAD_BYTES, limit);
}

static bool view_is_sound(const pinf_header *header, const pinf_view *view, bool written) {
    return view->ring_rows >= 1 && view->ring_rows <= view->rows && view->rows <= MAX_EXTENT &&
           in_region(header, view->region, view->offset,
                     (uint64_t)view->ring_rows * view->row_bytes, written);
}

static bool port_is_sound(const pinf_header *header, const pinf_port *port, bool is_input) {
    static const uint8_t type_bytes[] = {0, 4, 1, 1, 2, 4, 8, 1, 2, 4, 8};
    if (port->name >= header->names.count || port->rank > PINF_MAX_RANK || port->type == 0 ||
        port->type >= sizeof type_bytes) {
        return false;
    }
    uint64_t bytes = type_bytes[port->type];
    for (uint32_t axis = 0; axis < port->rank && bytes <= MAX_EXTENT; axis++) {
        bytes *= port->shape[axis];
    }
    const pinf_view *view = &port->view;
    if (bytes > MAX_EXTENT || bytes != (uint64_t)view->rows * view->row_bytes) {
        return false;
    }
    if (view->region == PINF_REGION_CALLBACK) {
        return is_input && bytes > 0;
    }
    return view->ring_rows == view->rows && view_is_sound(header, view, is_input);
}

static bool ports_are_sound(const pinf_model *model, const pinf_section *ports, bool is_input) {
    for (uint32_t i = 0; i < ports->count; i++) {
        if (!port_is_sound(pinf_header_of(model), pinf_record(model, ports, i), is_input)) {
            return false;
        }
    }
    return true;
}

static bool weights_are_sound(const pinf_header *header, const pinf_operator *op) {
    if (op->panel_channels == 0 || op->panel_channels > MAX_EXTENT) {
        return false;
    }
    uint64_t bytes = (uint64_t)pinf_panel_count(op, op->channels) * op->panel_bytes;
    if (pinf_streams(header)) {
        /* Each chunk is compared with its read as it arrives. */
        bool by_channels =
            (op->split & PINF_SPLIT_CHANNELS) || (pinf_has_entries(header) && op->looks_up);
        bool in_chunks = op->read_count && op->weight_bits && by_channels;
        return in_chunks ||
               (op->read_count == 0 &&
                (bytes == 0 || (op->weights_offset <= MAX_EXTENT &&
                                in_region(header, PINF_REGION_ARENA, (uint32_t)op->weights_offset,
                                          bytes, true))));
    }
    return op->read_count == 0 &&
           (bytes == 0 || (op->weights_offset % PINF_FORMAT_ALIGNMENT == 0 &&
                           within(op->weights_offset, bytes + PINF_FORMAT_OVERREAD_BYTES,
                                  header->weights_bytes)));
}

static bool reads_are_sound(const pinf_model *model) {
    const pinf_header *header = pinf_header_of(model);
    for (uint32_t i = 0; i < header->reads.count; i++) {
        const pinf_read *read = pinf_record(model, &header->reads, i);
        if (!within(read->offset, read->bytes, header->weights_bytes) ||
            read->bytes < header->read_alignment || read->skip % PINF_FORMAT_ALIGNMENT ||
            (read->summed && read->bytes % (4 * PINF_FORMAT_SUM_LANES)) ||
            !in_region(header, PINF_REGION_ARENA, read->destination, read->bytes, true)) {
            return false;
        }
    }
    return header->reads.count > 0 && header->resident_reads <= header->reads.count &&
           header->read_alignment >= offsetof(pinf_header, metadata_bytes);
}

/* The caller's read_rows trusts the rows that it is asked for. */
static bool input_request_is_sound(const pinf_model *model, const pinf_operator *op) {
    const pinf_header *header = pinf_header_of(model);
    const pinf_read_input_params *params =
        pinf_record(model, &header->parameters, op->parameters_offset);
    if (op->parameters_bytes < sizeof *params || params->input >= header->inputs.count) {
        return false;
    }
    const pinf_port *port = pinf_record(model, &header->inputs, params->input);
    const pinf_view *ring = pinf_record(model, &header->views, op->first_view);
    return port->view.region == PINF_REGION_CALLBACK && port->view.rows == ring->rows &&
           port->view.row_bytes == ring->row_bytes;
}

static bool operator_is_sound(const pinf_model *model, const pinf_operator *op) {
    const pinf_header *header = pinf_header_of(model);
    uint32_t operands = (uint32_t)op->input_count + op->output_count;
    if (op->rows - 1 >= MAX_EXTENT || op->columns - 1 >= MAX_EXTENT ||
        op->channels - 1 >= MAX_EXTENT || op->schedule.phase >= op->schedule.period ||
        op->output_count == 0 || operands > pinf_most_operands(header, op) ||
        !within(op->first_view, operands, header->views.count) ||
        op->parameters_offset % PINF_FORMAT_ALIGNMENT ||
        !within(op->parameters_offset, op->parameters_bytes, header->parameters.count) ||
        op->scratch_bytes > header->scratch_bytes ||
        !in_region(header, op->scratch_region, op->scratch_offset, op->scratch_bytes, true) ||
        !weights_are_sound(header, op)) {
        return false;
    }
    for (uint32_t i = 0; i < operands; i++) {
        const pinf_view *view = pinf_record(model, &header->views, op->first_view + i);
        if (!view_is_sound(header, view, i >= op->input_count)) {
            return false;
        }
    }
    return op->opcode != pinf_opcode_read_input || input_request_is_sound(model, op);
}

static bool stages_are_sound(const pinf_model *model) {
    const pinf_header *header = pinf_header_of(model);
    uint32_t next = 0;
    for (uint32_t i = 0; i < header->stages.count; i++) {
        const pinf_stage *stage = pinf_record(model, &header->stages, i);
        if (stage->operator_count > header->operators.count - next) {
            return false;
        }
        /* A loop that outlasts all its operators' rows would only spin. */
        uint64_t useful_steps = 0;
        for (uint32_t end = next + stage->operator_count; next < end; next++) {
            const pinf_operator *op = pinf_operator_at(model, next);
            if (!operator_is_sound(model, op)) {
                return false;
            }
            useful_steps += (uint64_t)(op->rows + UINT16_MAX) * op->schedule.period;
        }
        if (stage->steps > useful_steps) {
            return false;
        }
    }
    return next == header->operators.count;
}

/* Whichever channel a row names, a read for it exists. */
static bool lookup_is_sound(const pinf_model *model, const pinf_operator *op) {
    const pinf_header *header = pinf_header_of(model);
    if (op->input_count == 0 || !within(op->weights_offset, op->read_count, header->reads.count)) {
        return false;
    }
    const pinf_view *channels = pinf_record(model, &header->views, op->first_view);
    const pinf_read *first = pinf_record(model, &header->reads, (uint32_t)op->weights_offset);
    return channels->row_bytes >= sizeof(uint32_t) && first->channels % op->panel_channels == 0 &&
           (uint64_t)first->channels * op->read_count >= op->channels;
}

static bool lookups_are_sound(const pinf_model *model) {
    const pinf_header *header = pinf_header_of(model);
    for (uint32_t i = 0; i < header->operators.count; i++) {
        const pinf_operator *op = pinf_operator_at(model, i);
        if (op->looks_up && op->read_count && !lookup_is_sound(model, op)) {
            return false;
        }
    }
    return true;
}

/* All are in memory, and those with tokens have them along their first axis longer than 1. */
static bool entry_ports_are_sound(const pinf_model *model, const pinf_entry *entry, bool is_input) {
    const pinf_section *ports = is_input ? &entry->inputs : &entry->outputs;
    bool sound = section_is_sound(pinf_header_of(model), ports, sizeof(pinf_port)) &&
                 ports_are_sound(model, ports, is_input);
    for (uint32_t i = 0; sound && i < ports->count; i++) {
        const pinf_port *port = pinf_record(model, ports, i);
        uint32_t tokens = 1;
        for (uint32_t axis = 0; axis < port->rank && tokens == 1; axis++) {
            tokens = port->shape[axis];
        }
        sound = port->view.region != PINF_REGION_CALLBACK &&
                (!port->per_token || tokens == entry->max_length);
    }
    return sound;
}

static bool same_section(const pinf_section *a, const pinf_section *b) {
    return a->offset == b->offset && a->count == b->count && a->stride == b->stride;
}

static bool entry_is_sound(const pinf_model *model, const pinf_entry *entry) {
    const pinf_header *header = pinf_header_of(model);
    return entry->name < header->names.count && entry->max_length - 1 < MAX_EXTENT / UINT8_MAX &&
           entry_ports_are_sound(model, entry, true) &&
           entry_ports_are_sound(model, entry, false) &&
           within(entry->first_stage, entry->stage_count, header->stages.count) &&
           within(entry->first_read, entry->read_count, header->reads.count);
}

/* Entry points share out the stages in order. */
static bool entries_are_sound(const pinf_model *model) {
    const pinf_header *header = pinf_header_of(model);
    if (!section_is_sound(header, &header->entries, sizeof(pinf_entry)) ||
        header->entries.count == 0 || header->state.count < sizeof(pinf_token_span) ||
        header->context > MAX_EXTENT ||
        (header->features & (PINF_FEATURE_STREAM_INPUT | PINF_FEATURE_NPU))) {
        return false;
    }
    const pinf_entry *first = pinf_record(model, &header->entries, 0);
    if (!same_section(&first->inputs, &header->inputs) ||
        !same_section(&first->outputs, &header->outputs)) {
        return false;
    }
    uint32_t stage = 0, first_operator = 0;
    for (uint32_t i = 0; i < header->entries.count; i++) {
        const pinf_entry *entry = pinf_record(model, &header->entries, i);
        if (!entry_is_sound(model, entry) || entry->first_stage != stage ||
            entry->first_operator != first_operator) {
            return false;
        }
        for (; stage < entry->first_stage + entry->stage_count; stage++) {
            const pinf_stage *own = pinf_record(model, &header->stages, stage);
            first_operator += own->operator_count;
        }
    }
    return stage == header->stages.count && (!pinf_streams(header) || lookups_are_sound(model));
}

static bool attachments_are_sound(const pinf_model *model) {
    const pinf_header *header = pinf_header_of(model);
    bool sound = section_is_sound(header, &header->attachments, sizeof(pinf_attached));
    for (uint32_t i = 0; sound && i < header->attachments.count; i++) {
        const pinf_attached *item = pinf_record(model, &header->attachments, i);
        sound = item->name < header->names.count && item->offset % PINF_FORMAT_ALIGNMENT == 0 &&
                within(item->offset, item->bytes, header->metadata_bytes);
    }
    return sound;
}

int pinf_validate(const pinf_model *model) {
    const pinf_header *header = pinf_header_of(model);
    const pinf_section *names = &header->names;
    bool sound =
        sections_are_sound(header) && names->count > 0 &&
        *(const char *)pinf_record(model, names, names->count - 1) == '\0' &&
        in_region(header, PINF_REGION_ARENA, header->state_offset, header->state.count, true) &&
        ports_are_sound(model, &header->inputs, true) &&
        ports_are_sound(model, &header->outputs, false) && stages_are_sound(model) &&
        (!pinf_streams(header) || reads_are_sound(model)) &&
        (!pinf_has_npu(header) || pinf_partitions_are_sound(model)) &&
        (!pinf_has_entries(header) || (entries_are_sound(model) && attachments_are_sound(model)));
    return sound ? PINF_OK : PINF_ERROR_MALFORMED;
}
