#include "../neon/dense_f32.h"
