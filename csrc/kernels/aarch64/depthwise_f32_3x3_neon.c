#include "../neon/depthwise_f32_3x3.h"
