/* From a prompt or a chat to tokens: added tokens are found first, and the text between them is
 * normalized, split and merged. */
#include "tokenizer.h"
#include "utf8.h"

enum { SPACE_MARK = 0x2581, JOINTS = PINF_CHAT_JOINT_USER_REPLY + 1 };

/* For each byte: a chat's two copies, a point and its sets, a symbol, two pairs and a token.
 * Composing can make a text three times as long. */
enum { WORK_PER_BYTE = 2 + 8 + 16 + 16 + 4, COMPOSED_GROWTH = 3, SPARE_BYTES = 256 };

typedef struct {
    const uint8_t *bytes;
    const uint8_t *quoted; /* NULL, or for each byte whether it is part of a message */
    size_t count;
} prompt;

static bool is_utf8(pinf_spelling text) {
    for (size_t at = 0; at < text.count;) {
        const pinf_character character = pinf_read_utf8(text.bytes + at, text.count - at);
        if (character.point < 0) {
            return false;
        }
        at += character.bytes;
    }
    return true;
}

/* The length of the white space character that starts a text, or 0. */
static size_t space_bytes(const pinf_tokenizer_header *tables, const uint8_t *text, size_t count) {
    if (!count) {
        return 0;
    }
    const pinf_character first = pinf_read_utf8(text, count);
    const uint32_t sets = first.point < 0 ? 0 : pinf_character_sets(tables, (uint32_t)first.point);
    return sets & PINF_TEXT_FORMAT_SPACE_SET ? first.bytes : 0;
}

static pinf_spelling trim_start(const pinf_tokenizer_header *tables, pinf_spelling text) {
    for (size_t bytes; (bytes = space_bytes(tables, text.bytes, text.count));) {
        text = (pinf_spelling){text.bytes + bytes, text.count - bytes};
    }
    return text;
}

static pinf_spelling trim_end(const pinf_tokenizer_header *tables, pinf_spelling text) {
    for (size_t bytes = 1; bytes <= 4 && bytes <= text.count; bytes++) {
        if (space_bytes(tables, text.bytes + text.count - bytes, bytes) == bytes) {
            text.count -= bytes;
            bytes = 0;
        }
    }
    return text;
}

/* Gives the number of code points, and writes them unless `points` is NULL. */
static size_t read_points(const pinf_tokenizer_header *tables, pinf_spelling text,
                          uint32_t *points) {
    const bool marks_spaces = tables->options & PINF_TEXT_OPTION_CHARACTERS;
    size_t count = 0;
    for (size_t at = 0; at < text.count;) {
        const pinf_character character = pinf_read_utf8(text.bytes + at, text.count - at);
        uint32_t point = character.point < 0 ? PINF_REPLACEMENT_CHARACTER : character.point;
        uint32_t unkept[PINF_MAX_DECOMPOSED];
        point = marks_spaces && point == SPACE_MARK ? ' ' : point;
        count += pinf_decompose(tables, point, points ? points + count : unkept);
        at += character.bytes;
    }
    return count;
}

static bool takes_prefix(uint32_t rule, bool opens_prompt, uint32_t first_point) {
    const bool unless_space = rule == PINF_TEXT_PREFIX_UNLESS_SPACE ||
                              (rule == PINF_TEXT_PREFIX_FIRST_UNLESS_SPACE && opens_prompt);
    return rule == PINF_TEXT_PREFIX_ALWAYS || (unless_space && first_point != ' ');
}

/* Text without added tokens. */
static int encode_run(pinf_encoder *encoder, pinf_spelling text, bool opens_prompt) {
    const pinf_tokenizer_header *tables = encoder->tables;
    const size_t work_offset = encoder->work_offset;
    if (!text.count) {
        return PINF_OK;
    }
    uint32_t *points = pinf_take_work(encoder, 1 + read_points(tables, text, NULL), sizeof *points);
    if (!points) {
        return PINF_ERROR_TEXT_MEMORY;
    }
    *points++ = ' ';
    size_t count = read_points(tables, text, points);
    if (tables->options & PINF_TEXT_OPTION_COMPOSE) {
        count = pinf_compose(tables, points, count);
    }
    const bool prefixed = takes_prefix(tables->prefix, opens_prompt, points[0]);
    const int status = pinf_encode_words(encoder, points - prefixed, count + prefixed);
    encoder->work_offset = work_offset;
    return status;
}

/* The longest added token that starts at a byte, or NULL. */
static const pinf_added_token *added_at(const pinf_tokenizer_header *tables, const prompt *text,
                                        size_t at) {
    const pinf_added_token *added = pinf_elements(tables, tables->added);
    for (uint32_t i = 0; i < tables->added.count; i++) {
        const pinf_spelling spelling = pinf_spelling_of(tables, added[i].token);
        const bool guarded = text->quoted && (added[i].options & PINF_ADDED_OPTION_SPECIAL);
        size_t same = 0;
        while (same < spelling.count && at + same < text->count &&
               text->bytes[at + same] == spelling.bytes[same] &&
               !(guarded && text->quoted[at + same])) {
            same++;
        }
        if (same == spelling.count) {
            return &added[i];
        }
    }
    return NULL;
}

static int encode_prompt(pinf_encoder *encoder, const prompt *text) {
    const pinf_tokenizer_header *tables = encoder->tables;
    size_t done = 0;
    for (size_t at = 0; at < text->count; at = pinf_next_place(at, done)) {
        const pinf_added_token *added = added_at(tables, text, at);
        if (!added) {
            continue;
        }
        const size_t end = at + pinf_spelling_of(tables, added->token).count;
        pinf_spelling before = {text->bytes + done, at - done};
        pinf_spelling after = {text->bytes + end, text->count - end};
        before = added->options & PINF_ADDED_OPTION_STRIP_LEFT ? trim_end(tables, before) : before;
        after = added->options & PINF_ADDED_OPTION_STRIP_RIGHT ? trim_start(tables, after) : after;
        int status = encode_run(encoder, before, done == 0);
        status = status == PINF_OK ? pinf_emit(encoder, added->token) : status;
        if (status != PINF_OK) {
            return status;
        }
        done = text->count - after.count;
    }
    return encode_run(encoder, (pinf_spelling){text->bytes + done, text->count - done}, done == 0);
}

static int start(pinf_encoder *encoder, const pinf_tokenizer *tokenizer, void *memory, size_t bytes,
                 pinf_tokens *tokens) {
    if (!tokenizer) {
        return PINF_ERROR_NO_TOKENIZER;
    }
    if (!memory || !tokens) {
        return PINF_ERROR_ARGUMENT;
    }
    *encoder = (pinf_encoder){pinf_tables_of(tokenizer), memory, 0, bytes & ~(size_t)7};
    *tokens = (pinf_tokens){memory, 0};
    return (uintptr_t)memory % PINF_ALIGNMENT ? PINF_ERROR_ALIGNMENT : PINF_OK;
}

static int finish(pinf_encoder *encoder, const prompt *text, pinf_tokens *tokens) {
    const int status = is_utf8((pinf_spelling){text->bytes, text->count})
                           ? encode_prompt(encoder, text)
                           : PINF_ERROR_NOT_UTF8;
    tokens->count = status == PINF_OK ? encoder->count : 0;
    return status;
}

size_t pinf_encode_bytes(const pinf_tokenizer *tokenizer, size_t text_bytes, size_t message_count) {
    if (!tokenizer) {
        return SPARE_BYTES;
    }
    const pinf_tokenizer_header *tables = pinf_tables_of(tokenizer);
    const uint64_t growth = tables->options & PINF_TEXT_OPTION_COMPOSE ? COMPOSED_GROWTH : 1;
    uint32_t joint = 0;
    for (size_t i = 0; message_count && i < JOINTS; i++) {
        joint = tables->joints[i].count > joint ? tables->joints[i].count : joint;
    }
    const uint64_t joints = (uint64_t)(message_count + 1) * joint;
    if ((text_bytes | message_count | joints) > INT32_MAX) {
        return SIZE_MAX;
    }
    const uint64_t bytes =
        (joints + text_bytes + tables->opening.count) * growth * WORK_PER_BYTE + SPARE_BYTES;
    return bytes == (size_t)bytes ? (size_t)bytes : SIZE_MAX;
}

int pinf_encode(const pinf_tokenizer *tokenizer, const char *text, size_t bytes, void *memory,
                size_t memory_bytes, pinf_tokens *tokens) {
    pinf_encoder encoder;
    int status =
        text ? start(&encoder, tokenizer, memory, memory_bytes, tokens) : PINF_ERROR_ARGUMENT;
    for (uint32_t i = 0; status == PINF_OK && i < encoder.tables->opening.count; i++) {
        status = pinf_emit(&encoder, pinf_number_at(encoder.tables, encoder.tables->opening, i));
    }
    const prompt whole = {(const uint8_t *)text, NULL, bytes};
    return status == PINF_OK ? finish(&encoder, &whole, tokens) : status;
}

static bool takes_turns(const pinf_tokenizer_header *tables, const pinf_message *messages,
                        size_t count) {
    const size_t first = count && messages[0].role == PINF_ROLE_SYSTEM;
    const uint32_t needed = first ? PINF_TEXT_OPTION_CHAT_SYSTEM : PINF_TEXT_OPTION_CHAT;
    bool sound = (tables->options & needed) && (count - first) % 2 == 1;
    for (size_t i = first; i < count; i++) {
        sound &= messages[i].role == ((i - first) % 2 ? PINF_ROLE_ASSISTANT : PINF_ROLE_USER);
    }
    return sound;
}

static uint32_t joint_before(const pinf_message *messages, size_t count, size_t index) {
    if (index == count) {
        return PINF_CHAT_JOINT_USER_REPLY;
    }
    if (index == 0) {
        return messages[0].role == PINF_ROLE_USER ? PINF_CHAT_JOINT_START_USER
                                                  : PINF_CHAT_JOINT_START_SYSTEM;
    }
    const pinf_role last = messages[index - 1].role;
    return last == PINF_ROLE_SYSTEM ? PINF_CHAT_JOINT_SYSTEM_USER
           : last == PINF_ROLE_USER ? PINF_CHAT_JOINT_USER_ASSISTANT
                                    : PINF_CHAT_JOINT_ASSISTANT_USER;
}

/* A chat's even parts are joints, and its odd parts are messages. */
static pinf_spelling chat_part(const pinf_tokenizer_header *tables, const pinf_message *messages,
                               size_t count, size_t part) {
    if (part % 2 == 0) {
        const pinf_text_array joint = tables->joints[joint_before(messages, count, part / 2)];
        return (pinf_spelling){pinf_elements(tables, joint), joint.count};
    }
    const pinf_message *message = &messages[part / 2];
    const pinf_spelling text = {(const uint8_t *)message->text, message->bytes};
    const bool trimmed = tables->trimmed_roles >> message->role & 1;
    return trimmed ? trim_end(tables, trim_start(tables, text)) : text;
}

static int write_chat(pinf_encoder *encoder, const pinf_message *messages, size_t count,
                      prompt *text) {
    size_t total = 0;
    for (size_t part = 0; part <= 2 * count; part++) {
        if (part % 2 && !messages[part / 2].text) {
            return PINF_ERROR_ARGUMENT;
        }
        const size_t bytes = chat_part(encoder->tables, messages, count, part).count;
        total = bytes > SIZE_MAX - total ? SIZE_MAX : total + bytes;
    }
    uint8_t *bytes = pinf_take_work(encoder, total, 2);
    if (!bytes) {
        return PINF_ERROR_TEXT_MEMORY;
    }
    *text = (prompt){bytes, bytes + total, total};
    for (size_t part = 0; part <= 2 * count; part++) {
        const pinf_spelling piece = chat_part(encoder->tables, messages, count, part);
        memcpy(bytes, piece.bytes, piece.count);
        memset(bytes + total, (int)(part % 2), piece.count);
        bytes += piece.count;
    }
    return PINF_OK;
}

int pinf_encode_chat(const pinf_tokenizer *tokenizer, const pinf_message *messages, size_t count,
                     void *memory, size_t memory_bytes, pinf_tokens *tokens) {
    pinf_encoder encoder;
    prompt text;
    int status =
        messages ? start(&encoder, tokenizer, memory, memory_bytes, tokens) : PINF_ERROR_ARGUMENT;
    if (status == PINF_OK) {
        status = takes_turns(encoder.tables, messages, count)
                     ? write_chat(&encoder, messages, count, &text)
                     : PINF_ERROR_CHAT;
    }
    return status == PINF_OK ? finish(&encoder, &text, tokens) : status;
}
