/* Stands in for any program: notes how it was started, and then changes a file. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

extern char **environ;

static void put(FILE *out, const char *text) {
    fwrite(text, 1, strlen(text) + 1, out);
}

int main(int count, char **words) {
    char folder[4096], path[4096];
    const char *slash = strrchr(words[0], '/');
    const char *name = slash ? slash + 1 : words[0];
    struct stat data;
    snprintf(path, sizeof path, "%s/records/%s", ROOT, name);
    FILE *out = fopen(path, "w");
    put(out, getcwd(folder, sizeof folder));
    put(out, stat(ROOT "/data", &data) == 0 ? "changed" : "unchanged");
    for (int i = 1; i < count; i++) put(out, words[i]);
    put(out, "\1");
    for (char **variable = environ; *variable; variable++) put(out, *variable);
    fclose(out);
    fclose(fopen(ROOT "/data", "w"));
    return count > 1 && strcmp(words[1], "--fail") == 0;
}
