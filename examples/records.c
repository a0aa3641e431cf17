/* One rank updates random records of a large array while another reads them. The work is done twice: with range locks
 * on a window, and with 32 System V semaphores on System V shared memory.
 *
 *     mpicc -O2 records.c -o records
 *     mpiexec -n 2 ./records [RECORDS [ACCESSES]]
 *
 * Both ranks must be on one machine. All fields of a record are equal, so the reader can tell if it sees half of an
 * update. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sem.h>
#include <sys/shm.h>

enum { WRITER, READER };
enum { FIELDS = 8, SEMAPHORES = 32 };

typedef struct {
    long fields[FIELDS];
} Record;

static int rank;

static MPI_Win window;
static Record* segment;
static int semaphores;

static void require(int condition, const char* action) {
    if (condition) return;
    perror(action);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* The window's displacement unit is one record. */
static void access_by_range_lock(long index, Record* record) {
    MPIX_Win_lock_range(rank == WRITER ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, WRITER, index, 1, window);
    if (rank == WRITER) {
        MPI_Put(record, FIELDS, MPI_LONG, WRITER, index, FIELDS, MPI_LONG, window);
    } else {
        MPI_Get(record, FIELDS, MPI_LONG, WRITER, index, FIELDS, MPI_LONG, window);
    }
    MPIX_Win_unlock_range(WRITER, index, 1, window);
}

static void add_to_semaphore(long index, short amount) {
    struct sembuf operation = {.sem_num = index % SEMAPHORES, .sem_op = amount};
    require(semop(semaphores, &operation, 1) == 0, "semop");
}

static void access_by_semaphore(long index, Record* record) {
    add_to_semaphore(index, -1);
    if (rank == WRITER) {
        segment[index] = *record;
    } else {
        *record = segment[index];
    }
    add_to_semaphore(index, 1);
}

/* Gives the accesses a second of both ranks together, and counts the torn records. */
static double measure(void (*access)(long, Record*), long records, long accesses, long* torn) {
    uint64_t random = rank;
    Record record = {{0}};
    for (long index = 0; index < records; index += 32) access(index, &record); /* takes the page faults */
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (long turn = 0; turn < accesses; ++turn) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        for (int field = 0; field < FIELDS; ++field) record.fields[field] = turn;
        access((long)((random >> 32) * records >> 32), &record);
        *torn += record.fields[0] != record.fields[FIELDS - 1];
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return 2.0 * (double)accesses / (MPI_Wtime() - start);
}

static double with_range_locks(long records, long accesses, long* torn) {
    Record* array;
    const MPI_Aint bytes = rank == WRITER ? records * (MPI_Aint)sizeof(Record) : 0;
    MPI_Win_allocate(bytes, sizeof(Record), MPI_INFO_NULL, MPI_COMM_WORLD, &array, &window);
    const double rate = measure(access_by_range_lock, records, accesses, torn);
    MPI_Win_free(&window);
    return rate;
}

static double with_system_v(long records, long accesses, long* torn) {
    int memory = -1;
    if (rank == WRITER) {
        require((memory = shmget(IPC_PRIVATE, records * sizeof(Record), 0600)) >= 0, "shmget");
        require((semaphores = semget(IPC_PRIVATE, SEMAPHORES, 0600)) >= 0, "semget");
        for (int each = 0; each < SEMAPHORES; ++each) add_to_semaphore(each, 1);
    }
    MPI_Bcast(&memory, 1, MPI_INT, WRITER, MPI_COMM_WORLD);
    MPI_Bcast(&semaphores, 1, MPI_INT, WRITER, MPI_COMM_WORLD);
    require((segment = shmat(memory, NULL, 0)) != (void*)-1, "shmat");
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == WRITER) shmctl(memory, IPC_RMID, NULL); /* it goes when both have detached */
    const double rate = measure(access_by_semaphore, records, accesses, torn);
    if (rank == WRITER) semctl(semaphores, 0, IPC_RMID);
    shmdt(segment);
    return rate;
}

int main(int argc, char** argv) {
    int size, neighbours;
    MPI_Comm machine;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &neighbours);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const long records = argc > 1 ? atol(argv[1]) : 1000000;
    const long accesses = argc > 2 ? atol(argv[2]) : 2000000;
    if (size != 2 || neighbours != 2 || records <= 0 || records > INT32_MAX || accesses <= 0) {
        if (rank == 0) fprintf(stderr, "usage: mpiexec -n 2 records [RECORDS [ACCESSES]], on one machine\n");
        MPI_Finalize();
        return 2;
    }

    long torn = 0;
    const double range_rate = with_range_locks(records, accesses, &torn);
    const double semaphore_rate = with_system_v(records, accesses, &torn);
    if (rank == READER) {
        printf("range locks:          %6.2f million accesses a second\n", range_rate / 1e6);
        printf("System V semaphores:  %6.2f million accesses a second\n", semaphore_rate / 1e6);
        printf("ratio %.2f, torn records %ld\n", range_rate / semaphore_rate, torn);
    }
    MPI_Finalize();
    return torn != 0;
}
