#include "../neon/depthwise_i8.h"
