/* A QEMU plugin that counts the instructions of a single-threaded program.
 *
 * A system call whose first argument is MARK writes a line to counts.txt: its second argument, the
 * instructions since the last mark, and their weighted count. In that count a RISC-V vector
 * instruction weighs as many registers as its widest operand has, since that is its time on
 * most cores. Debian ships no header for plugins, so the interface is declared here. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct qemu_plugin_tb;
struct qemu_plugin_insn;
typedef void translation_callback(uint64_t id, struct qemu_plugin_tb *tb);
typedef void execution_callback(unsigned cpu, void *data);
typedef void syscall_callback(uint64_t id, unsigned cpu, int64_t number, uint64_t, uint64_t,
                              uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, translation_callback *callback);
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *tb, execution_callback *callback,
                                          int flags, void *data);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, syscall_callback *callback);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *tb);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *tb, size_t index);
size_t qemu_plugin_insn_size(const struct qemu_plugin_insn *instruction);
void *qemu_plugin_insn_haddr(const struct qemu_plugin_insn *instruction);

int qemu_plugin_version = INTERFACE;

enum { MARK = 0x70696E66, VECTOR_TYPES = 32, TYPE_KEPT = VECTOR_TYPES };
enum { LOAD = 0x07, STORE = 0x27, VECTOR = 0x57 };
enum { FLOAT_VECTORS = 1, MASK_VECTORS = 2, IMMEDIATE = 3, FLOAT_SCALAR = 5, MASK_SCALAR = 6 };
enum { CONFIGURE = 7 };

/* A translated block. A vector type is the low bits of vtype: SEW and LMUL. */
typedef struct {
    uint32_t instructions, next_type;
    uint32_t weights[VECTOR_TYPES]; /* by the type on entry */
} block;

static uint64_t instructions, weighted;
static uint32_t vector_type;
static int is_riscv;
static FILE *counts;

static uint32_t field(uint32_t word, int lowest, int bits) {
    return (word >> lowest) & ((1u << bits) - 1);
}

/* The registers of an operand whose elements are 2 ^ widening times as wide as SEW. */
static uint32_t registers(uint32_t type, int widening) {
    const int power = (int)(field(type, 0, 3) ^ 4) - 4 + widening;
    return power > 0 ? 1u << power : 1;
}

static uint32_t memory_weight(uint32_t word, uint32_t type) {
    const uint32_t width = field(word, 12, 3), fields = field(word, 29, 3) + 1;
    const uint32_t mode = field(word, 26, 2), kind = field(word, 20, 5);
    const int is_scalar = width >= 1 && width <= 4, is_indexed = mode & 1;
    if (is_scalar || (mode == 0 && kind == 0x0B)) { /* or a mask */
        return 1;
    }
    if (mode == 0 && kind == 0x08) { /* whole registers */
        return fields;
    }
    const int widening = (int)(width & 3) - (int)field(type, 3, 2);
    return fields * registers(type, is_indexed && widening < 0 ? 0 : widening);
}

static uint32_t arithmetic_weight(uint32_t word, uint32_t type) {
    const uint32_t form = field(word, 12, 3), function = field(word, 26, 6);
    const int is_float = form == FLOAT_VECTORS || form == FLOAT_SCALAR;
    const int is_integer = !is_float && form != MASK_VECTORS && form != MASK_SCALAR;
    if (form == CONFIGURE || (!is_integer && function == 0x10)) { /* or a move of one element */
        return 1;
    }
    if (form == IMMEDIATE && function == 0x27) { /* whole registers */
        return field(word, 15, 3) + 1;
    }
    const int converts_width = is_float && function == 0x12 && field(word, 15, 5) >= 8;
    return registers(type, function >= (is_integer ? 0x2C : 0x30) || converts_width);
}

static uint32_t weight(uint32_t word, uint32_t type) {
    const uint32_t opcode = field(word, 0, 7);
    if (opcode == LOAD || opcode == STORE) {
        return memory_weight(word, type);
    }
    return opcode == VECTOR ? arithmetic_weight(word, type) : 1;
}

/* vsetvli and vsetivli; compilers do not emit vsetvl. */
static int sets_type(uint32_t word) {
    return field(word, 0, 7) == VECTOR && field(word, 12, 3) == CONFIGURE &&
           field(word, 30, 2) != 2;
}

static void on_execution(unsigned cpu, void *data) {
    const block *run = data;
    (void)cpu;
    instructions += run->instructions;
    weighted += run->weights[vector_type];
    vector_type = run->next_type == TYPE_KEPT ? vector_type : run->next_type;
}

static void on_translation(uint64_t id, struct qemu_plugin_tb *tb) {
    block *made = calloc(1, sizeof *made);
    (void)id;
    if (!made) {
        abort();
    }
    made->instructions = (uint32_t)qemu_plugin_tb_n_insns(tb);
    made->next_type = TYPE_KEPT;
    for (uint32_t i = 0; is_riscv && i < made->instructions; i++) {
        const struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(tb, i);
        uint32_t word = 0;
        if (qemu_plugin_insn_size(instruction) == sizeof word) {
            memcpy(&word, qemu_plugin_insn_haddr(instruction), sizeof word);
        }
        for (uint32_t type = 0; type < VECTOR_TYPES; type++) {
            made->weights[type] +=
                weight(word, made->next_type == TYPE_KEPT ? type : made->next_type);
        }
        made->next_type = sets_type(word) ? field(word, 20, 5) : made->next_type;
    }
    qemu_plugin_register_vcpu_tb_exec_cb(tb, on_execution, 0, made);
}

static void on_syscall(uint64_t id, unsigned cpu, int64_t number, uint64_t first, uint64_t label,
                       uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6, uint64_t a7,
                       uint64_t a8) {
    (void)id, (void)cpu, (void)number, (void)a3, (void)a4, (void)a5, (void)a6, (void)a7, (void)a8;
    if (first == MARK) {
        fprintf(counts, "%llu %llu %llu\n", (unsigned long long)label,
                (unsigned long long)instructions, (unsigned long long)weighted);
        fflush(counts);
        instructions = weighted = 0;
    }
}

/* QEMU's `info` starts with the name of its target. */
int qemu_plugin_install(uint64_t id, const char *const *info, int argc, char **argv) {
    (void)argc, (void)argv;
    is_riscv = strncmp(*info, "riscv", 5) == 0;
    counts = fopen("counts.txt", "w");
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
    qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
    return counts ? 0 : -1;
}
