#define _POSIX_C_SOURCE 200809L /* setenv, O_CLOEXEC */
#define _FILE_OFFSET_BITS 64

#include "system.h"

#ifdef _WIN32

void pinf_qnn_default_variable(const char *name, const char *value) {
    (void)name;
    (void)value;
}

const char *pinf_qnn_load_library(const char *path) {
    (void)path;
    return "the Hexagon back end runs only on Linux and Android";
}

const char *pinf_qnn_load_api(const char *path, const ort_api_base **base) {
    (void)base;
    return pinf_qnn_load_library(path);
}

void pinf_qnn_detect_soc(qnn_text *name) {
    name->bytes[0] = '\0';
}

#else

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "../../adapters/file.h"

enum { SOC_NAME_BYTES = 92 /* Android's PROP_VALUE_MAX */ };

void pinf_qnn_default_variable(const char *name, const char *value) {
    setenv(name, value, 0);
}

const char *pinf_qnn_load_library(const char *path) {
    return dlopen(path, RTLD_NOW) ? NULL : dlerror();
}

const char *pinf_qnn_load_api(const char *path, const ort_api_base **base) {
    void *library = dlopen(path, RTLD_NOW);
    void *symbol = library ? dlsym(library, "OrtGetApiBase") : NULL;
    if (!symbol) {
        return dlerror();
    }
    const ort_api_base *(*get_base)(void);
    memcpy(&get_base, &symbol, sizeof symbol);
    *base = get_base();
    return NULL;
}

/* Android 12 and later. Looking the function up lets one build serve Linux too. */
static void read_property(char *name) {
    void *program = dlopen(NULL, RTLD_NOW);
    void *symbol = program ? dlsym(program, "__system_property_get") : NULL;
    if (symbol) {
        int (*get_property)(const char *key, char *value);
        memcpy(&get_property, &symbol, sizeof symbol);
        get_property("ro.soc.model", name);
    }
}

static void read_sysfs(char *name) {
    pinf_file file = pinf_file_open("/sys/devices/soc0/machine", false);
    if (file != PINF_NO_FILE) {
        int32_t bytes = pinf_file_read(file, 0, name, SOC_NAME_BYTES);
        name[bytes > 0 ? bytes - 1 : 0] = '\0'; /* in place of the line's end */
        pinf_file_close(file);
    }
}

void pinf_qnn_detect_soc(qnn_text *name) {
    name->bytes[0] = '\0';
    read_property(name->bytes);
    if (!name->bytes[0]) {
        read_sysfs(name->bytes);
    }
    /* A code name, or a part number of another series, may stand for the very same NPU. */
    if (!qnn_starts_with(name->bytes, "SM")) {
        name->bytes[0] = '\0';
    }
}

#endif
