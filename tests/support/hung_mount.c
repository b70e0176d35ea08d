/* Preloaded, it makes any path with "hung" in it wait for ever, as on a mount that is gone. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

typedef long (*Call)(long, long, long, long, long);

#define HANGS(name, path)                                       \
    long hanging_##name(long, long, long, long, long) __asm__(#name); \
    long hanging_##name(long a, long b, long c, long d, long e) { \
        while (path && strstr((char *)path, "hung")) pause();   \
        return ((Call)dlsym(RTLD_NEXT, #name))(a, b, c, d, e);  \
    }

HANGS(open64, a)
HANGS(opendir, a)
HANGS(realpath, a)
HANGS(stat64, a)
HANGS(lstat64, a)
HANGS(statx, b)
