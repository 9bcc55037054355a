#include "../neon/elementwise.h"
