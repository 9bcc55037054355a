/* Generated from runtime/schema by `make generate`. Do not edit. */
#ifndef PINF_FORMAT_CONTAINER_H
#define PINF_FORMAT_CONTAINER_H

#include <stdint.h>

/* Fixed numbers of the format. */
enum {
    PINF_FORMAT_MAGIC = 1179535696,
    PINF_FORMAT_VERSION = 1,
    PINF_FORMAT_CHECKED_FROM = 12,
    PINF_FORMAT_ALIGNMENT = 8,
    PINF_FORMAT_INSTANCE_BYTES = 64,
    PINF_FORMAT_OVERREAD_BYTES = 32,
    PINF_FORMAT_MAX_OPERANDS = 10,
    PINF_FORMAT_MAX_RANK = 8,
    PINF_FORMAT_CHECKSUM_BLOCK = 1048576,
    PINF_FORMAT_SUM_LANES = 8,
};

/* What a runtime must support to run a file. */
enum {
    PINF_FEATURE_STREAM_INPUT = 1,
    PINF_FEATURE_FAST_RAM = 2,
    PINF_FEATURE_STREAM_WEIGHTS = 4,
    PINF_FEATURE_NPU = 8,
    PINF_FEATURE_ENTRIES = 16,
};

/* The memory that a view lies in. */
enum {
    PINF_REGION_CONSTANTS = 0,
    PINF_REGION_ARENA = 1,
    PINF_REGION_FAST = 2,
    PINF_REGION_CALLBACK = 3,
};

/* The element type of an input or output. Names are NumPy's. */
enum {
    PINF_ELEMENT_TYPE_FLOAT32 = 1,
    PINF_ELEMENT_TYPE_INT8 = 2,
    PINF_ELEMENT_TYPE_UINT8 = 3,
    PINF_ELEMENT_TYPE_INT16 = 4,
    PINF_ELEMENT_TYPE_INT32 = 5,
    PINF_ELEMENT_TYPE_INT64 = 6,
    PINF_ELEMENT_TYPE_BOOL = 7,
    PINF_ELEMENT_TYPE_UINT16 = 8,
    PINF_ELEMENT_TYPE_UINT32 = 9,
    PINF_ELEMENT_TYPE_UINT64 = 10,
};

/* The axes along which threads may share an operator. */
enum {
    PINF_SPLIT_NONE = 0,
    PINF_SPLIT_ROWS = 1,
    PINF_SPLIT_COLUMNS = 2,
    PINF_SPLIT_CHANNELS = 4,
    PINF_SPLIT_CHANNELS_FIRST = 8,
};

/* Where a table lies. A later version may lengthen records; readers step by `stride`. */
typedef struct {
    uint32_t offset; /* from the start of the file */
    uint32_t count;  /* records */
    uint32_t stride; /* bytes from one record to the next; 1 for plain bytes */
} pinf_section;
typedef char pinf_section_size[sizeof(pinf_section) == 12 ? 1 : -1];

/* The start of a file. Every version keeps the members up to `needs` as they are. */
typedef struct {
    uint32_t magic;            /* "PINF" */
    uint16_t version;          /* the format version */
    uint16_t header_bytes;     /* the length of this record */
    uint32_t checksum;         /* XXH32 of the metadata that follows this member */
    uint32_t features;         /* required `Feature` bits */
    uint32_t metadata_bytes;   /* everything before the weights */
    uint32_t needs;            /* 0, or where a string names what format 1 lacks for this file */
    uint32_t weights_checksum; /* the XXH32 of each block of weights, h = 31 h + XXH32 */
    uint32_t ram_bytes;        /* the whole arena, for one thread */
    uint64_t weights_bytes;    /* the rest of the file */
    uint32_t fast_bytes;       /* the fast RAM region */
    uint32_t scratch_bytes;    /* what each further thread adds to the arena */
    uint32_t state_offset;     /* where the state lies in the arena */
    uint32_t read_alignment;   /* streamed weights: of offsets, lengths and destinations */
    uint32_t resident_reads;   /* streamed weights: the first reads, made only once */
    uint32_t context;          /* entry points: the greatest position; 0 if it stays 0 */
    uint32_t cache_bytes;      /* state that nothing clears, after the rest; for tools */
    uint32_t partitions;       /* `NpuStart` operators, with the feature `NPU` */
    pinf_section inputs;       /* `Port` records */
    pinf_section outputs;      /* `Port` records */
    pinf_section stages;       /* `Stage` records, in running order */
    pinf_section operators;    /* `Operator` records, in running order */
    pinf_section views;        /* `View` records */
    pinf_section reads;        /* `Read` records, in reading order */
    pinf_section parameters;   /* the operators' parameter records */
    pinf_section names;        /* UTF-8 strings, each ended by a zero */
    pinf_section state;        /* the state after a reset */
    pinf_section report;       /* zlib-compressed JSON for tools; the core ignores it */
    pinf_section constants;    /* the `CONSTANTS` region */
    pinf_section entries;      /* `Entry` records, with the feature `ENTRIES` */
    pinf_section attachments;  /* `Attached` records, with the feature `ENTRIES` */
} pinf_header;
typedef char pinf_header_size[sizeof(pinf_header) == 232 ? 1 : -1];

/* A tensor as rows of bytes. Row y starts at offset + (y mod ring_rows) * row_bytes. */
typedef struct {
    uint32_t offset;    /* in the region */
    uint32_t row_bytes; /* the length of a row */
    uint32_t rows;      /* the rows of the tensor */
    uint32_t ring_rows; /* the rows held at once */
    uint8_t region;     /* a `Region` */
} pinf_view;
typedef char pinf_view_size[sizeof(pinf_view) == 20 ? 1 : -1];

/* An input or output of the model. */
typedef struct {
    pinf_view view;     /* its memory; `CALLBACK` for an input that arrives row by row */
    uint32_t name;      /* an offset in the names */
    float scale;        /* 0 where it is not quantized */
    int32_t zero_point; /* the stored value of 0 */
    uint32_t shape[8];  /* the first `rank` count */
    uint8_t rank;       /* the number of axes */
    uint8_t type;       /* an `ElementType` */
    uint8_t per_token;  /* 1 if it has a part for each of an entry point's tokens */
} pinf_port;
typedef char pinf_port_size[sizeof(pinf_port) == 68 ? 1 : -1];

/* One counted loop over the next `operator_count` operators. */
typedef struct {
    uint32_t operator_count; /* operators in the loop */
    uint32_t steps;          /* turns of the loop */
    uint32_t read_count;     /* streamed weights: the reads that it waits for first */
} pinf_stage;
typedef char pinf_stage_size[sizeof(pinf_stage) == 12 ? 1 : -1];

/* An operator fires at the steps phase + k * period, for k = 0, 1, and so on. Firing k computes
 * those of the `span` rows before lead + k * advance that exist. */
typedef struct {
    int32_t lead;     /* where the first firing ends; may be negative */
    uint32_t advance; /* new rows in a firing */
    uint32_t span;    /* rows in a firing; more than `advance` to recompute */
    uint16_t period;  /* steps between firings */
    uint16_t phase;   /* the step of the first firing */
} pinf_schedule;
typedef char pinf_schedule_size[sizeof(pinf_schedule) == 16 ? 1 : -1];

/* One kernel call over rows x columns x channels. Weights are panels of output channels. */
typedef struct {
    uint64_t weights_offset;    /* in the weights; if they are streamed, in the arena */
    uint32_t panel_bytes;       /* the length of a panel; 0 without weights */
    uint32_t rows;              /* rows to compute */
    uint32_t columns;           /* columns to compute */
    uint32_t channels;          /* channels to compute */
    pinf_schedule schedule;     /* when it runs in its stage */
    uint32_t row_cycles;        /* a row's estimated cost, to size threads' shares */
    uint32_t scratch_offset;    /* the first thread's scratch, in `scratch_region` */
    uint32_t scratch_bytes;     /* scratch for each thread */
    uint32_t first_view;        /* its inputs' views, then its outputs' */
    uint32_t parameters_offset; /* in the parameters */
    uint32_t panel_channels;    /* layout: output channels in a panel */
    uint32_t read_count;        /* streamed weights: the reads that bring its panels in turn */
    uint16_t parameters_bytes;  /* the length of its parameter record */
    uint16_t opcode;            /* which operation */
    uint8_t depth_group;        /* layout: one channel's weights that lie together */
    uint8_t weight_bits;        /* layout: bits in a weight; 0 for a plain table */
    uint8_t input_count;        /* views read */
    uint8_t output_count;       /* views written */
    uint8_t split;              /* `Split` bits */
    uint8_t scratch_region;     /* a `Region` */
    uint8_t token_rows;         /* rows for each token of a run; 0 to compute all rows */
    uint8_t looks_up; /* streamed weights: 1 if each row's first int32 picks one of the reads from
                         number `weights_offset` on */
} pinf_operator;
typedef char pinf_operator_size[sizeof(pinf_operator) == 80 ? 1 : -1];

/* Streamed weights: one read from storage into the arena. */
typedef struct {
    uint64_t offset;      /* from the start of the weights */
    uint32_t bytes;       /* its length */
    uint32_t destination; /* in the arena */
    uint32_t checksum;    /* XXH32 of what is read */
    uint32_t channels;    /* the output channels that it brings to an operator */
    uint8_t early;        /* 1 to start as soon as the read before it has arrived */
    uint8_t summed;       /* 1 if `checksum` is of its Fletcher sums */
    uint16_t skip;        /* the bytes that it brings before those channels' panels */
} pinf_read;
typedef char pinf_read_size[sizeof(pinf_read) == 32 ? 1 : -1];

/* An entry point: its own ports, stages and reads, on the state and weights of all. */
typedef struct {
    uint32_t name;           /* an offset in the names */
    uint32_t max_length;     /* the most tokens in a run */
    pinf_section inputs;     /* `Port` records; the first entry point's are the header's */
    pinf_section outputs;    /* `Port` records */
    uint32_t first_stage;    /* where the stages of the entry point before it end */
    uint32_t stage_count;    /* its stages */
    uint32_t first_operator; /* the first operator of its first stage */
    uint32_t first_read;     /* streamed weights: the first read of a run */
    uint32_t read_count;     /* streamed weights: the reads of a run, lookups aside */
} pinf_entry;
typedef char pinf_entry_size[sizeof(pinf_entry) == 52 ? 1 : -1];

/* With entry points, the start of the state. Kernels take it as an operand. */
typedef struct {
    uint32_t position; /* the tokens before this run */
    uint32_t length;   /* the tokens in this run */
} pinf_token_span;
typedef char pinf_token_span_size[sizeof(pinf_token_span) == 8 ? 1 : -1];

/* Named bytes in the metadata, such as a tokenizer. The core only finds them. */
typedef struct {
    uint32_t name;   /* an offset in the names */
    uint32_t offset; /* from the start of the file */
    uint32_t bytes;  /* its length */
} pinf_attached;
typedef char pinf_attached_size[sizeof(pinf_attached) == 12 ? 1 : -1];

#endif
