#include "../neon/pool.h"
