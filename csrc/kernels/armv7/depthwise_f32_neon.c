#include "../neon/depthwise_f32.h"
