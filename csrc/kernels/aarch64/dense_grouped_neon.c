#include "../neon/dense_widening.h"
