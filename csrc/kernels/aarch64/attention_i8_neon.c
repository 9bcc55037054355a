#include "../neon/attention_i8.h"
