#include "../neon/elementwise_f32.h"
