# Clang and lld for Android, without the NDK. native.py gives the compiler, its target and flags.
# CMake's own Android support wants an NDK, so the system is called Linux.
set(CMAKE_SYSTEM_NAME Linux)
# There is no start-up code to link a program with.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_HAVE_LIBC_PTHREAD TRUE CACHE BOOL "Android's libc has the threads")
