/* Spells vpdpbusd out in AVX2, so that the VNNI kernels run on any CPU. */
#if defined(__x86_64__) && defined(__AVX2__)
#define PINF_DOT "emulated_dot"
// clang-format off
__asm__(".macro emulated_dot values, weights, sums\n"
        "lea -192(%rsp), %rsp\n"
        "vmovdqu \\values, (%rsp)\n"
        "vmovdqu \\weights, 32(%rsp)\n"
        ".irp shift, 8, 0\n"
        "vpsllw $\\shift, \\values, \\values\n"
        "vpsraw $8, \\values, \\values\n"
        "vpsllw $\\shift, \\weights, \\weights\n"
        "vpsrlw $8, \\weights, \\weights\n"
        "vpmaddwd \\values, \\weights, \\weights\n"
        "vpaddd \\weights, \\sums, \\sums\n"
        "vmovdqu (%rsp), \\values\n"
        "vmovdqu 32(%rsp), \\weights\n"
        ".endr\n"
        "lea 192(%rsp), %rsp\n"
        ".endm\n");
// clang-format on
#endif
