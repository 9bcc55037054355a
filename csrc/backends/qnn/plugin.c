/* ONNX Runtime has one environment for the whole process, which an application may use too. So
 * the environment and the plugin stay once they are there. */
#include "plugin.h"

#include "system.h"

#define PROVIDER "QNNExecutionProvider"
#define MEND_LIBRARIES ": install it, or name its folder in the NPU's options"
/* Where the DSP's loader looks by default, which setting its path would otherwise hide. */
#define SYSTEM_DSP_FOLDERS                                                                         \
    ";/vendor/dsp/cdsp;/vendor/lib/rfsa/adsp;/system/lib/rfsa/adsp;/usr/lib/rfsa/adsp;/dsp"

static const char *library_path(const qnn_plugin *plugin, const char *name, qnn_text *path) {
    const char *folder = plugin->libraries.bytes;
    return QNN_JOIN(path, folder, folder[0] ? "/" : "", name);
}

const char *pinf_qnn_explain(qnn_plugin *plugin, ort_status *status, const char *event,
                             const char *mend) {
    if (!status) {
        return NULL;
    }
    QNN_JOIN(&plugin->message, event, " (", plugin->api.GetErrorMessage(status), ")", mend);
    plugin->api.ReleaseStatus(status);
    return plugin->message.bytes;
}

static const char *find_onnxruntime(qnn_plugin *plugin, const ort_api_base **base) {
    const char *named = plugin->onnxruntime.bytes;
    qnn_text path;
    const char *first = named[0] ? named : library_path(plugin, "libonnxruntime.so", &path);
    const char *cause = pinf_qnn_load_api(first, base);
    if (!cause) {
        return NULL;
    }
    QNN_JOIN(&plugin->message, "ONNX Runtime cannot be loaded (", cause, ")" MEND_LIBRARIES);
    bool found = !named[0] && (!pinf_qnn_load_api("libonnxruntime.so", base) ||
                               !pinf_qnn_load_api("libonnxruntime.so.1", base));
    return found ? NULL : plugin->message.bytes;
}

static const char *start_onnxruntime(qnn_plugin *plugin) {
    /* DisableTelemetryEvents comes too late for what creating the environment reports. */
    pinf_qnn_default_variable("ORT_DISABLE_TELEMETRY", "1");
    const ort_api_base *base = NULL;
    if (find_onnxruntime(plugin, &base)) {
        return plugin->message.bytes;
    }
    const ort_slot *slots = base->get_api(ORT_API_VERSION);
    if (!slots) {
        return QNN_JOIN(&plugin->message, "ONNX Runtime ", base->get_version(),
                        " is too old: install 1.24.2 or later");
    }
    ort_api *api = &plugin->api;
#define BIND(slot, result, name, parameters) api->name = (result(*) parameters)slots[slot];
    ORT_FUNCTIONS(BIND)
    ort_status *status = api->CreateEnv(ORT_LOG_FATAL, "picoinfer", &plugin->environment);
    status = status ? status : api->DisableTelemetryEvents(plugin->environment);
    return pinf_qnn_explain(plugin, status, "ONNX Runtime cannot start", "");
}

/* The emulator's device is listed as a CPU. On a phone the plugin lists the GPU as well. */
static const ort_device *find_device(qnn_plugin *plugin) {
    const ort_api *api = &plugin->api;
    const ort_device *const *devices, *found = NULL;
    size_t count;
    ort_status *status = api->GetEpDevices(plugin->environment, &devices, &count);
    if (status) {
        api->ReleaseStatus(status);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        bool is_npu =
            api->HardwareDevice_Type(api->EpDevice_Device(devices[i])) == ORT_HARDWARE_NPU;
        if (qnn_starts_with(api->EpDevice_EpName(devices[i]), PROVIDER) && (is_npu || !found)) {
            found = devices[i];
        }
    }
    return found;
}

static const char *register_plugin(qnn_plugin *plugin) {
    qnn_text path;
    library_path(plugin, "libonnxruntime_providers_qnn.so", &path);
    ort_status *status =
        plugin->api.RegisterExecutionProviderLibrary(plugin->environment, PROVIDER, path.bytes);
    const char *failure =
        pinf_qnn_explain(plugin, status, "the QNN plugin cannot be loaded", MEND_LIBRARIES);
    /* Registering also fails where that was done before, which is as good. */
    plugin->device = find_device(plugin);
    if (plugin->device) {
        return NULL;
    }
    return failure ? failure : "the QNN plugin finds no Hexagon NPU on this machine";
}

/* The plugin would report a missing driver only as operators that it cannot take. */
static const char *load_driver(qnn_plugin *plugin) {
    qnn_text text;
    if (plugin->libraries.bytes[0]) {
        QNN_JOIN(&text, plugin->libraries.bytes, SYSTEM_DSP_FOLDERS);
        pinf_qnn_default_variable("ADSP_LIBRARY_PATH", text.bytes);
    }
    const char *cause = pinf_qnn_load_library(library_path(plugin, "libQnnHtp.so", &text));
    if (!cause) {
        return NULL;
    }
    return QNN_JOIN(&plugin->message, "Qualcomm's QNN library cannot be loaded (", cause,
                    ")" MEND_LIBRARIES);
}

const char *pinf_qnn_load(qnn_plugin *plugin) {
    if (plugin->device) {
        return NULL;
    }
    /* In this order. The emulator has an unwinder of its own: in a program that has not loaded
     * libgcc yet, libgcc would bind to that, and ONNX Runtime crash. */
    const char *failure = plugin->environment ? NULL : start_onnxruntime(plugin);
    failure = failure ? failure : load_driver(plugin);
    return failure ? failure : register_plugin(plugin);
}

static ort_status *configure(qnn_plugin *plugin, const char *soc, ort_options *options) {
    const ort_api *api = &plugin->api;
    qnn_text driver;
    const char *const keys[] = {"backend_path", "soc_model", "offload_graph_io_quantization"};
    const char *const values[] = {library_path(plugin, "libQnnHtp.so", &driver), soc, "0"};
    ort_status *status =
        api->AddSessionConfigEntry(options, "session.disable_cpu_ep_fallback", "1");
    status = status ? status : api->SetIntraOpNumThreads(options, 1);
    status = status ? status : api->SetSessionLogSeverityLevel(options, ORT_LOG_FATAL);
    return status ? status
                  : api->SessionOptionsAppendExecutionProvider_V2(options, plugin->environment,
                                                                  &plugin->device, 1, keys, values,
                                                                  sizeof keys / sizeof *keys);
}

const char *pinf_qnn_open_model(qnn_plugin *plugin, const char *soc, const void *model,
                                size_t bytes, ort_session **session) {
    const ort_api *api = &plugin->api;
    ort_options *options = NULL;
    ort_status *status = api->CreateSessionOptions(&options);
    status = status ? status : configure(plugin, soc, options);
    status = status
                 ? status
                 : api->CreateSessionFromArray(plugin->environment, model, bytes, options, session);
    api->ReleaseSessionOptions(options);
    return pinf_qnn_explain(plugin, status, "Qualcomm's driver refuses the compiled context",
                            ": convert the model again for this SoC and this version of QNN");
}
