#include "../neon/matmul.h"
