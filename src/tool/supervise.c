#include "src/tool/supervise.h"

#include "src/tool/environment.h"
#include "src/tool/family.h"
#include "src/tool/recording.h"
#include "src/tool/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SHELL_SIGNAL_BASE = 128 };

static char *make_folder(void)
{
    const char *parent = getenv("TMPDIR");
    if (parent == NULL || parent[0] == '\0')
        parent = P_tmpdir;
    char *pattern = text_format("%s/gleaner-XXXXXX", parent);
    char *folder = mkdtemp(pattern) != NULL ? realpath(pattern, NULL) : NULL;
    if (folder == NULL)
        fail("cannot make a folder in %s: %s; set TMPDIR to another", parent, strerror(errno));
    free(pattern);
    return folder;
}

/* Job control stops the whole process group, and the shell must see the command stop. */
static sigset_t relayed_signals(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGTSTP);
    sigdelset(&signals, SIGTTIN);
    sigdelset(&signals, SIGTTOU);
    return signals;
}

/* The terminal signals the whole group, so the program has had those already.  A hangup goes to a
 * session's leader alone. */
static void relay(const siginfo_t *signal, pid_t child)
{
    bool is_from_process = signal->si_code <= 0;
    if (signal->si_code == SI_QUEUE && signal->si_pid != child)
        sigqueue(child, signal->si_signo, signal->si_value);
    else if (is_from_process ? signal->si_pid != child : signal->si_signo == SIGALRM)
        kill(child, signal->si_signo);
    else if (!is_from_process && signal->si_signo == SIGHUP && getsid(0) == getpid())
        kill(child, SIGHUP);
}

/* Orphans are adopted, so whatever is left to wait for at the end has outlived the program. */
static void wait_for(struct run *run, const sigset_t *signals)
{
    for (bool has_ended = false; !has_ended;) {
        siginfo_t signal;
        if (sigwaitinfo(signals, &signal) > 0)
            relay(&signal, run->pid);
        int status;
        pid_t ended;
        while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
            if (ended == run->pid) {
                run->status = status;
                has_ended = true;
            }
        }
        run->has_survivors = ended == 0;
    }
}

static json_t *list_recordings(const char *first)
{
    json_t *paths = json_array(), *header;
    json_auto_t *own = recording_read_header(first), *family = family_of(first);
    if (own != NULL)
        json_array_append_new(paths, json_string_nocheck(first));
    FOR_EACH_ITEM (header, family) {
        char *path = text_format("%s%s", first, text_of(header, "suffix"));
        json_array_append_new(paths, json_string_nocheck(path));
        free(path);
    }
    return paths;
}

/* The other end of a pipe must notice when the program closes a stream.  If the stream was closed
 * from the start, its number may now be one of the command's own, which close on exec. */
static void let_go_of(int stream)
{
    if (fcntl(stream, F_GETFD) == 0)
        close(stream);
}

struct run supervise(const struct program *program, const char *unwind)
{
    sigset_t signals = relayed_signals(), old_mask;
    struct run run = {.folder = make_folder()};
    char *first = text_format("%s/recording", run.folder);
    sigprocmask(SIG_BLOCK, &signals, &old_mask);
    sighandler_t old_action = signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    run.pid = fork();
    if (run.pid < 0) {
        rmdir(run.folder);
        fail("cannot start a process: %s", strerror(errno));
    }
    if (run.pid == 0) {
        /* The one signal that cannot be relayed. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        environment_record(first, unwind);
        signal(SIGCHLD, old_action);
        sigprocmask(SIG_SETMASK, &old_mask, NULL);
        program_become(program);
    }

    let_go_of(STDIN_FILENO);
    let_go_of(STDOUT_FILENO);
    wait_for(&run, &signals);
    /* A closed pipe must not cost the program its status. */
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_SETMASK, &old_mask, NULL);
    run.recordings = list_recordings(first);
    free(first);
    return run;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void run_clean_up(struct run *run)
{
    if (run->has_survivors)
        complain("some of the program's processes are still running, and record into %s",
                 run->folder);
    else
        nftw(run->folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    free(run->folder);
    json_decref(run->recordings);
}

void run_end_alike(const struct run *run)
{
    if (WIFEXITED(run->status))
        exit(WEXITSTATUS(run->status));

    int number = WTERMSIG(run->status);
    sigset_t none;
    sigemptyset(&none);
    /* The command's core dump would replace the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    raise(number);
    exit(SHELL_SIGNAL_BASE + number);
}
