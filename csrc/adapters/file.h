/* The little that the reader needs from the OS: reading a file at an offset.
 *
 * pinf_file_open gives PINF_NO_FILE, with errno set, if it fails. pinf_file_read gives the bytes
 * read, which are fewer only at the end of the file, or -1. */
#ifdef _WIN32
#include "windows/file.h"
#else
#include "posix/file.h"
#endif
