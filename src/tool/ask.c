#include "src/tool/ask.h"

#include "src/tool/text.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 120 };

/* Returns whether the file has one. */
static bool read_first_line(int pid, const char *name, char *line, int size)
{
    char *path = text_format("/proc/%d/task/%d/%s", pid, pid, name);
    FILE *file = fopen(path, "re");
    free(path);
    if (file == NULL)
        return false;
    bool has_line = fgets(line, size, file) != NULL;
    fclose(file);
    return has_line;
}

/* A shell's $! names the gleaner command, whose oldest child is the program. */
static int program_behind(int pid)
{
    char line[32];
    if (read_first_line(pid, "comm", line, sizeof line) && strcmp(line, "gleaner\n") == 0 &&
        read_first_line(pid, "children", line, sizeof line))
        return (int)strtol(line, NULL, 10);
    return pid;
}

static int connect_to(int pid)
{
    if (kill(pid, 0) != 0 && errno == ESRCH)
        fail("there is no process %d", pid);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        fail("cannot make a socket: %s", strerror(errno));
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);

    /* The leading zero selects the abstract namespace. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "gleaner-%d", pid);
    size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length;
    if (connect(connection, (struct sockaddr *)&address, (socklen_t)size) != 0)
        fail("process %d takes no requests (%s); start it with \"gleaner record\" or "
             "\"gleaner leaks\"",
             pid, strerror(errno));

    /* Anyone can take a name in that namespace. */
    struct ucred peer = {0};
    socklen_t peer_size = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 || peer.pid != pid)
        fail("the socket of process %d is held by process %d", pid, peer.pid);
    if (geteuid() != 0 && peer.uid != geteuid())
        fail("process %d belongs to another user", pid);
    return connection;
}

static char *read_answer(int pid)
{
    FILE *connection = must_have(fdopen(connect_to(pid), "r"));
    char *path = must_have(calloc(PATH_MAX + 1, 1));
    if (fgets(path, PATH_MAX + 1, connection) == NULL && errno == EAGAIN)
        fail("process %d gave no answer in %d seconds", pid, PATIENCE_SECONDS);
    fclose(connection);
    char *end = strchr(path, '\n');
    if (path[0] != '/' || end == NULL)
        fail("process %d closed the connection without naming its recording", pid);
    *end = '\0';
    return path;
}

struct recording *ask_for_snapshot(int pid, char **path)
{
    pid = program_behind(pid);
    *path = read_answer(pid);
    struct recording *recording = recording_read(*path);
    if (recording == NULL)
        exit(EXIT_TROUBLE);
    if (recording->ends_with_note)
        fail("process %d took no snapshot: %s", pid, text_of(last_of(recording->notes), "text"));
    if (last_of(recording->snapshots) == NULL)
        fail("process %d added no snapshot to %s", pid, *path);
    return recording;
}
