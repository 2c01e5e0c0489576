#include "src/tool/family.h"

#include "src/tool/recording.h"
#include "src/tool/text.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void add_member(json_t *family, const char *first_path, const char *suffix)
{
    if (suffix[0] != '.' || suffix[strspn(suffix, ".0123456789")] != '\0')
        return;
    char *path = text_format("%s%s", first_path, suffix);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        json_t *header = recording_read_header(path);
        set_text(header, "suffix", suffix);
        json_array_append_new(family, header);
    }
    free(path);
}

json_t *family_of(const char *path)
{
    const char *name = basename(path);
    char *folder = text_format("%.*s.", (int)(name - path), path);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);

    json_t *family = json_array();
    for (int i = 0; i < count; i++) {
        if (strncmp(entries[i]->d_name, name, strlen(name)) == 0)
            add_member(family, path, entries[i]->d_name + strlen(name));
        free(entries[i]);
    }
    free(entries);
    free(folder);
    return family;
}

json_t *family_descendants(const char *path, int64_t pid)
{
    json_auto_t *family = family_of(path), *related = json_object();
    table_put(related, pid, json_true());
    json_t *header;
    /* Process ids wrap around, so a child can come before its parent. */
    for (size_t known = 0; known != json_object_size(related);) {
        known = json_object_size(related);
        FOR_EACH_ITEM (header, family)
            if (table_get(related, number_of(header, "parent")) != NULL)
                table_put(related, number_of(header, "pid"), json_true());
    }

    json_t *descendants = json_array();
    FOR_EACH_ITEM (header, family)
        if (table_get(related, number_of(header, "parent")) != NULL)
            json_array_append(descendants, header);
    return descendants;
}
