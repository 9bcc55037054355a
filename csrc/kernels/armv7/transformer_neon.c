#include "../neon/transformer.h"
