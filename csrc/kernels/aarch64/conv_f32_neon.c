#include "../neon/conv_f32.h"
