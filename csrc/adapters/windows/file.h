/* ../file.h on Windows. Paths are UTF-8, whatever the code page. */
#ifndef PINF_WINDOWS_FILE_H
#define PINF_WINDOWS_FILE_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <windows.h>

typedef HANDLE pinf_file;
#define PINF_NO_FILE INVALID_HANDLE_VALUE

static inline int pinf_errno_of(DWORD error) {
    switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
        return EACCES;
    case ERROR_FILENAME_EXCED_RANGE:
        return ENAMETOOLONG;
    case ERROR_INVALID_PARAMETER:
        return EINVAL;
    default:
        return EIO;
    }
}

/* The caller frees it. */
static inline wchar_t *pinf_wide_path(const char *path) {
    int length = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, NULL, 0);
    wchar_t *wide = length ? malloc((size_t)length * sizeof *wide) : NULL;
    if (!wide) {
        errno = length ? ENOMEM : EILSEQ;
        return NULL;
    }
    MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, length);
    return wide;
}

static inline pinf_file pinf_file_open(const char *path, bool direct) {
    wchar_t *wide = pinf_wide_path(path);
    if (!wide) {
        return PINF_NO_FILE;
    }
    DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    DWORD flags = direct ? FILE_FLAG_NO_BUFFERING : FILE_ATTRIBUTE_NORMAL;
    pinf_file file = CreateFileW(wide, GENERIC_READ, sharing, NULL, OPEN_EXISTING, flags, NULL);
    DWORD error = GetLastError();
    free(wide);
    if (file == PINF_NO_FILE) {
        errno = pinf_errno_of(error);
    }
    return file;
}

static inline void pinf_file_close(pinf_file file) {
    CloseHandle(file);
}

/* One call suffices: a read of a file on disk ends early only at the file's end. */
static inline int32_t pinf_file_read(pinf_file file, uint64_t offset, void *to, uint32_t bytes) {
    OVERLAPPED place = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    DWORD count = 0;
    if (!ReadFile(file, to, bytes, &count, &place) && GetLastError() != ERROR_HANDLE_EOF) {
        return -1;
    }
    return (int32_t)count;
}

#endif
