/* Preloaded into what a test starts, so that the NVIDIA driver, CUDA, graphics, container engines,
   kernels and installer settings of the machine that runs the tests do not exist for it.
   tools/test/on-cuda-host tests these lists. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))
#define CURRENT_FOLDER (-100) /* AT_FDCWD, whose header also declares open64 */
#define TESTS_DAY 1798761600 /* 2027-01-01 */
#define LIBRARIES "lib@(cuda|cudnn|cublas|cufft|cufile|cupti|curand|cusolver|cusparse|cutensor|nccl|nv)*"

static const char HIDDEN[] =
    "@(/etc/ld.so.cache"
    "|?(/usr)/lib?(64)/?(*/)" LIBRARIES
    "|?(/usr)/lib/@(modules|wsl)?(/*)"
    "|@(/var/lib/dkms|/var/lib/shim-signed|/usr/src/akmods|/usr/share/nvidia-pubkeys)?(/*)"
    "|?(/usr)/bin/@(nvcc|ptxas)"
    "|@(/usr/local|/opt)/cuda?(/*)"
    "|@(/usr/local/nvidia|/usr/lib64-nvidia|/run/opengl-driver|/var/lib/nvidia)?(/*)"
    "|?(/usr)/bin/nvidia-smi|/etc/nv_tegra_release|/.lock"
    "|/dev/@(nvidia*|kmsg)|/proc/driver/*|/sys/@(bus/pci|class/infiniband|firmware)*"
    "|?(/usr)/lib?(64)/?(*/)lib@(EGL|GLX_nvidia|OpenCL|vulkan)*"
    "|@(/etc|/etc/xdg|/usr/share|/usr/local/@(etc|share))/@(glvnd|vulkan|OpenCL|containers)?(/*)"
    "|/etc/@(cdi|containerd|docker|nvidia-container-runtime)?(/*)|/var/run/@(cdi?(/*)|docker.pid)"
    "|?(/usr)?(/local)/?(s)bin/@(containerd|docker?(d)|podman|ffmpeg|nvidia-c*|k3s|kubelet|apptainer|singularity|enroot)"
    "|@(/boot|/etc/default/grub*|/etc/kernel|/etc/systemd/system|/var/lib/dpkg/info)?(/*)"
    "|/etc/?(xdg/)@(pip.conf|pip/*|uv/*)|?(/tmp)/@(uv|pyproject).toml"
    "|/.dockerenv|/run/.containerenv|/.singularity.d|/var/run/secrets/*)";

static int is_hidden(const char *path) {
    /* Rust passes statx a null path to see whether the kernel has it. */
    if (!path || fnmatch(HIDDEN, path, FNM_EXTMATCH) != 0) return 0;
    errno = ENOENT;
    return 1;
}

/* A file under $SYSTEM_FILES stands in for the system's file of that path, hidden or not. */
static const char *stand_in(const char *path, char buffer[static PATH_MAX]) {
    const char *root = getenv("SYSTEM_FILES");
    if (!root || !path || *path != '/') return path;
    int length = snprintf(buffer, PATH_MAX, "%s%s/", root, path);
    if (length >= PATH_MAX) return path;
    /* With a slash after it, only a folder is found. One that is not hidden is needed as it is. */
    if (access(buffer, F_OK) == 0) return is_hidden(path) ? buffer : path;
    if (errno != ENOTDIR) return path;
    buffer[length - 1] = 0;
    return access(buffer, F_OK) == 0 ? buffer : path;
}

/* The calls that Rust's std::fs makes. Their headers differ between releases, so none is included. */
int statx(int folder, const char *path, int flags, unsigned mask, void *status) {
    char buffer[PATH_MAX];
    path = stand_in(path, buffer);
    return is_hidden(path) ? -1 : REAL(statx)(folder, path, flags, mask, status);
}

int stat64(const char *path, void *status) {
    char buffer[PATH_MAX];
    path = stand_in(path, buffer);
    return is_hidden(path) ? -1 : REAL(stat64)(path, status);
}

int open64(const char *path, int flags, unsigned mode) {
    char buffer[PATH_MAX];
    path = stand_in(path, buffer);
    return is_hidden(path) ? -1 : REAL(open64)(path, flags, mode);
}

ssize_t readlink(const char *path, char *target, size_t size) {
    /* The allocator in NVIDIA's compiler calls this while it starts, and fnmatch would allocate. */
    if (strncmp(path, "/sys/", 5) != 0 && strncmp(path, "/var/lib/dkms/", 14) != 0)
        return syscall(SYS_readlinkat, CURRENT_FOLDER, path, target, size);
    char buffer[PATH_MAX];
    path = stand_in(path, buffer);
    return is_hidden(path) ? -1 : REAL(readlink)(path, target, size);
}

DIR *opendir(const char *path) {
    /* A hidden folder has a stand-in too. Any other is still needed as it is. */
    char buffer[PATH_MAX];
    const char *root = getenv("SYSTEM_FILES");
    if (root && is_hidden(path) && snprintf(buffer, PATH_MAX, "%s%s", root, path) < PATH_MAX)
        return REAL(opendir)(buffer);
    /* These two are listed only to find toolkits, and may hold the checkout or Python. */
    int lists_toolkits = !strcmp(path, "/usr/local") || !strcmp(path, "/opt");
    errno = ENOENT;
    return lists_toolkits || is_hidden(path) ? NULL : REAL(opendir)(path);
}

static int is_on_library_path(const char *name) {
    char path[PATH_MAX];
    for (const char *folder = getenv("LD_LIBRARY_PATH"); folder;) {
        int length = strcspn(folder, ":;");
        snprintf(path, sizeof path, "%.*s%s%s", length, folder, length ? "/" : "", name);
        if (access(path, F_OK) == 0) return 1;
        folder = folder[length] ? folder + length + 1 : NULL;
    }
    return 0;
}

/* The loader makes its own system calls, so it is sent where the library is not. */
void *dlopen(const char *name, int flags) {
    char nowhere[PATH_MAX];
    if (name && (is_hidden(name) ||
                 (fnmatch(LIBRARIES, name, FNM_EXTMATCH) == 0 && !is_on_library_path(name)))) {
        snprintf(nowhere, sizeof nowhere, "/nonexistent/%s", name);
        name = nowhere;
    }
    return REAL(dlopen)(name, flags);
}

/* A report says how old its tables are, so the day must not change what the tests expect. */
int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = REAL(clock_gettime)(clock, time);
    if (result == 0 && clock == CLOCK_REALTIME && !strcmp(program_invocation_short_name, "cuda-preflight"))
        time->tv_sec = TESTS_DAY;
    return result;
}
