/* The last rank dies at the point that the argument names. Each rank that gets to the end says so. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static const char* point;
static int rank, size;

static int is_at(const char* name) { return strcmp(point, name) == 0; }

static void die(int unused) {
    (void)unused;
    raise(SIGKILL);
}

static void die_at(const char* name) {
    if (is_at(name) && rank == size - 1) die(0);
}

static int die_in_callback(MPI_Comm comm, int keyval, void* value, void* state) {
    (void)comm, (void)keyval, (void)value, (void)state;
    die_at("callback");
    return MPI_SUCCESS;
}

static void note_failure(MPI_Comm* comm, int* code, ...) {
    int error_class;
    MPI_Error_class(*code, &error_class);
    if (error_class == MPIX_ERR_PROC_FAILED) puts("handled");
    MPIX_Comm_revoke(*comm);
}

static void in_session(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm, shrunken;
    int flag = 1, count = 0;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    MPI_Group_free(&group);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPIX_Comm_agree(comm, &flag);
    die_at("session");
    MPIX_Comm_shrink(comm, &shrunken);
    MPI_Allreduce(&flag, &count, 1, MPI_INT, MPI_SUM, shrunken);
    if (count != size - is_at("session")) MPI_Abort(shrunken, 1);
    MPIX_Comm_agree(shrunken, &flag);
    die_at("session_end");
    MPI_Session_finalize(&session);
}

static void in_world(void) {
    MPI_Errhandler handler;
    int keyval, flag = 1;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, die_in_callback, &keyval, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
    MPI_Comm_create_errhandler(note_failure, &handler);
    if (is_at("handler")) MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Errhandler_free(&handler);
    MPIX_Comm_agree(MPI_COMM_WORLD, &flag);

    die_at("before");
    die_at("fatal");
    die_at("handler");
    if (is_at("exit") && rank == size - 1) _exit(0);
    if (is_at("revoked") && rank == size - 1) MPIX_Comm_revoke(MPI_COMM_WORLD);
    die_at("revoked");
    if ((is_at("fatal") || is_at("handler")) && rank == 0) MPI_Barrier(MPI_COMM_WORLD);
    if (is_at("inside") && rank == size - 1) {
        const struct itimerval soon = {{0, 0}, {0, 10000}};
        signal(SIGALRM, die);
        setitimer(ITIMER_REAL, &soon, NULL);
    }
    /* That rank cannot leave MPI_Finalize before this one has come. */
    if (is_at("inside") && rank == 0) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Probe(size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    die_at("after");
}

int main(int argc, char** argv) {
    point = argv[argc - 1];
    strncmp(point, "session", strlen("session")) == 0 ? in_session() : in_world();
    puts("survived");
    return 0;
}
