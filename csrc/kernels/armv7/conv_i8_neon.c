#include "../neon/conv_i8_widening.h"
