/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_TEXT_H
#define PINF_FORMAT_TEXT_H

#include <stdint.h>

/* Fixed numbers of the tokenizer. */
enum {
    PINF_TEXT_FORMAT_VERSION = 1,
    PINF_TEXT_FORMAT_KEY_BITS = 21,
    PINF_TEXT_FORMAT_NO_TOKEN = 2147483647,
    PINF_TEXT_FORMAT_MAX_SPLITS = 8,
    PINF_TEXT_FORMAT_MAX_STEPS = 128,
    PINF_TEXT_FORMAT_MAX_TOKEN_BYTES = 4096,
    PINF_TEXT_FORMAT_SPACE_SET = 1,
};

/* How text is prepared and merged, and what a chat may hold. */
enum {
    PINF_TEXT_OPTION_NONE = 0,
    PINF_TEXT_OPTION_COMPOSE = 1,
    PINF_TEXT_OPTION_WHOLE_WORDS = 2,
    PINF_TEXT_OPTION_CHARACTERS = 4,
    PINF_TEXT_OPTION_CHAT = 8,
    PINF_TEXT_OPTION_CHAT_SYSTEM = 16,
};

/* When a space goes before the text between two added tokens. */
enum {
    PINF_TEXT_PREFIX_NEVER = 0,
    PINF_TEXT_PREFIX_ALWAYS = 1,
    PINF_TEXT_PREFIX_UNLESS_SPACE = 2,
    PINF_TEXT_PREFIX_FIRST_UNLESS_SPACE = 3,
};

/* How an added token matches. A special one has no text in output, or in a message. */
enum {
    PINF_ADDED_OPTION_NONE = 0,
    PINF_ADDED_OPTION_SPECIAL = 1,
    PINF_ADDED_OPTION_STRIP_LEFT = 2,
    PINF_ADDED_OPTION_STRIP_RIGHT = 4,
};

/* The steps of a pattern, which is matched by backtracking. */
enum {
    PINF_STEP_KIND_ACCEPT = 0,
    PINF_STEP_KIND_REPEAT = 1,
    PINF_STEP_KIND_NOT_AHEAD = 2,
    PINF_STEP_KIND_FORK = 3,
    PINF_STEP_KIND_JUMP = 4,
};

/* The places in a chat where the model's format puts text. */
enum {
    PINF_CHAT_JOINT_START_SYSTEM = 0,
    PINF_CHAT_JOINT_START_USER = 1,
    PINF_CHAT_JOINT_SYSTEM_USER = 2,
    PINF_CHAT_JOINT_USER_ASSISTANT = 3,
    PINF_CHAT_JOINT_ASSISTANT_USER = 4,
    PINF_CHAT_JOINT_USER_REPLY = 5,
};

/* An array in the attachment. A key is three numbers of KEY_BITS in a `uint64_t`. */
typedef struct {
    uint32_t offset; /* from the start of the attachment; a multiple of 8 */
    uint32_t count;  /* elements */
} pinf_text_array;
typedef char pinf_text_array_size[sizeof(pinf_text_array) == 8 ? 1 : -1];

/* A token that is found in the text before it is split. */
typedef struct {
    uint32_t token;   /* its number */
    uint32_t options; /* AddedOption bits */
} pinf_added_token;
typedef char pinf_added_token_size[sizeof(pinf_added_token) == 8 ? 1 : -1];

/* The code points from `first` up to the next range. */
typedef struct {
    uint32_t first; /* a code point */
    uint32_t sets;  /* a bit for each set that holds them; SPACE_SET is white space */
} pinf_character_range;
typedef char pinf_character_range_size[sizeof(pinf_character_range) == 8 ? 1 : -1];

/* A step of a pattern. */
typedef struct {
    uint16_t kind;   /* a StepKind */
    uint16_t target; /* a later step: a JUMP's, or a FORK's second choice */
    uint32_t set;    /* the bit of the characters to repeat, or to look ahead for */
    uint32_t least;  /* repeats */
    uint32_t most;   /* repeats */
} pinf_pattern_step;
typedef char pinf_pattern_step_size[sizeof(pinf_pattern_step) == 16 ? 1 : -1];

/* The start of the attachment. */
typedef struct {
    uint32_t version;               /* TextFormat.VERSION */
    uint32_t options;               /* TextOption bits */
    uint32_t prefix;                /* a TextPrefix */
    uint32_t trimmed_roles;         /* a bit for each role whose messages lose outer spaces */
    pinf_text_array text;           /* the bytes of every token */
    pinf_text_array bounds;         /* uint32_t: where each token starts, and the last ends */
    pinf_text_array byte_tokens;    /* uint32_t: each byte's token, or NO_TOKEN */
    pinf_text_array merges;         /* sorted keys: left token, right token, rank */
    pinf_text_array merged;         /* uint32_t: the token that each rank makes */
    pinf_text_array lookup;         /* uint32_t: tokens in the order of their bytes */
    pinf_text_array added;          /* AddedToken, longest first */
    pinf_text_array ranges;         /* CharacterRange, sorted, from 0 */
    pinf_text_array steps;          /* PatternStep */
    pinf_text_array splits;         /* uint32_t: the first step of each pattern, in turn */
    pinf_text_array classes;        /* sorted keys: code point, 0, combining class */
    pinf_text_array decompositions; /* sorted keys: code point, first, second or 0 */
    pinf_text_array compositions;   /* sorted keys: first, second, code point */
    pinf_text_array opening;        /* uint32_t: tokens before a plain prompt */
    pinf_text_array stops;          /* uint32_t: tokens that end a reply */
    pinf_text_array joints[6];      /* UTF-8 for each ChatJoint */
} pinf_tokenizer_header;
typedef char pinf_tokenizer_header_size[sizeof(pinf_tokenizer_header) == 184 ? 1 : -1];

#endif
