/* Ranks die while they use files in the working directory. */
#include <fcntl.h>

#include "mortal.h"

enum { rows = 6000, steps = 4 };

static MPI_File file;
static char name[32];
static double out[rows], in[rows];

static int open_file(int mode) {
    return MPI_File_open(comm, name, MPI_MODE_CREATE | MPI_MODE_RDWR | mode, MPI_INFO_NULL, &file);
}

/* Each rank gets one column, so that collective accesses are aggregated. */
static int view_column(void) {
    MPI_Datatype column;
    MPI_Type_create_resized(MPI_DOUBLE, 0, size * sizeof(double), &column);
    MPI_Type_commit(&column);
    const int code = MPI_File_set_view(file, rank * sizeof(double), MPI_DOUBLE, column, "native", MPI_INFO_NULL);
    MPI_Type_free(&column);
    return code;
}

static int holds_column(double value) {
    const int descriptor = open(name, O_RDONLY);
    double* table = calloc(size, sizeof out);
    CHECK(read(descriptor, table, size * sizeof out) > 0);
    for (int row = 0; row < rows; ++row) in[row] = table[row * size + rank];
    free(table);
    close(descriptor);
    return all_are(in, rows, value);
}

static int blocking(double value) {
    TRY(MPI_File_write_at_all(file, 0, out, rows, MPI_DOUBLE, MPI_STATUS_IGNORE));
    CHECK(holds_column(value));
    fill(in, rows, 0);
    TRY(MPI_File_read_at_all(file, 0, in, rows, MPI_DOUBLE, MPI_STATUS_IGNORE));
    CHECK(all_are(in, rows, value));
    return 1;
}

static int nonblocking(double value) {
    MPI_Request requests[2];
    WORKS(MPI_File_iwrite_at_all(file, 0, out, rows, MPI_DOUBLE, &requests[0]));
    WORKS(MPI_File_iread_at_all(file, 0, in, rows, MPI_DOUBLE, &requests[1]));
    const int written = went_well(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
    TRY(MPI_Wait(&requests[1], MPI_STATUS_IGNORE));
    CHECK(written && all_are(in, rows, value) && holds_column(value));
    return 1;
}

static int split(double value) {
    const int begun = went_well(MPI_File_write_at_all_begin(file, 0, out, rows, MPI_DOUBLE));
    TRY(MPI_File_write_at_all_end(file, out, MPI_STATUS_IGNORE));
    CHECK(begun && holds_column(value));
    return 1;
}

static int by_shared_pointer(double value) {
    MPI_Request request;
    WORKS(MPI_File_iwrite_shared(file, out, 8, MPI_DOUBLE, &request));
    TRY(MPI_Wait(&request, MPI_STATUS_IGNORE));
    TRY(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
    TRY(MPI_File_write_ordered(file, out, 8, MPI_DOUBLE, MPI_STATUS_IGNORE));
    WORKS(MPI_File_read_at(file, rank * 8 * sizeof(double), in, 8, MPI_DOUBLE, MPI_STATUS_IGNORE));
    CHECK(all_are(in, 8, value));
    return 1;
}

static int atomically(double value) {
    TRY(MPI_File_set_atomicity(file, 1));
    return by_shared_pointer(value);
}

/* Far from what the others' failed calls may still write. */
static void work_alone(void) {
    const MPI_Offset offset = 8 * sizeof out + rank * sizeof out;
    MPI_Request request;
    fill(out, 16, -rank - 1);
    WORKS(MPI_File_iwrite_at(file, offset, out, 16, MPI_DOUBLE, &request));
    WORKS(MPI_Wait(&request, MPI_STATUS_IGNORE));
    WORKS(MPI_File_read_at(file, offset, in, 16, MPI_DOUBLE, MPI_STATUS_IGNORE));
    CHECK(all_are(in, 16, -rank - 1));
}

static int use_a_file(unsigned turn) {
    static int (*const styles[])(double) = {blocking, nonblocking, split, by_shared_pointer, atomically};
    snprintf(name, sizeof name, "of-%d", size);
    TRY(open_file(0));
    int all_well = turn % 5 >= 3 || went_well(view_column());
    for (int step = 0; all_well && step < steps; ++step) {
        const double value = turn % 1000 * 1000 + step * 100 + rank + 1;
        fill(out, rows, value);
        all_well = styles[turn % 5](value);
    }
    if (!all_well && turn % 5 >= 3) work_alone();
    const int code = MPI_File_close(&file);
    CHECK(file == MPI_FILE_NULL);
    if (!all_well) FAILS(code);
    return went_well(code);
}

static void nothing(void) {}

static void random_deaths(void) { work_amid_deaths(use_a_file, nothing, 5); }

static void first_rank_dies(void) {
    strcpy(name, "scratch");
    WORKS(open_file(MPI_MODE_DELETE_ON_CLOSE));
    meet(comm);
    if (rank == 0) die(0);
    FAILS(MPI_File_write_all(file, out, 1, MPI_DOUBLE, MPI_STATUS_IGNORE));
    FAILS(MPI_File_write_shared(file, out, 1, MPI_DOUBLE, MPI_STATUS_IGNORE));
    FAILS(MPI_File_sync(file));
    work_alone();
    FAILS(MPI_File_close(&file));
    CHECK(file == MPI_FILE_NULL);
    FAILS(open_file(0));
    shrink();
    CHECK(access(name, F_OK) != 0);
}

static void revoked_in_opening(void) {
    strcpy(name, "scratch");
    for (int turn = 0; turn < 30; ++turn) {
        const int revokes = rank == turn % size;
        if (revokes && turn % 2 == 0) usleep(turn * 20), MPIX_Comm_revoke(comm);
        int code = open_file(0);
        if (revokes) MPIX_Comm_revoke(comm);
        if (code == MPI_SUCCESS) {
            MPI_File_write_ordered(file, out, 1, MPI_DOUBLE, MPI_STATUS_IGNORE);
            code = MPI_File_close(&file);
            CHECK(file == MPI_FILE_NULL);
        }
        CHECK(code == MPI_SUCCESS || class_of(code) == MPIX_ERR_REVOKED);
        shrink();
    }
}

int main(int argc, char** argv) {
    static const struct Scene scenes[] = {
        {"random", random_deaths}, {"first", first_rank_dies}, {"revoked", revoked_in_opening}};
    return play(argc, argv, scenes);
}
