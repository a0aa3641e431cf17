/* A revocation makes constructors fail on some ranks alone, with no death. The others must not wait for those, in a
 * later step or when the session ends. */
#include <mpi.h>

int main(void) {
    MPI_Session session;
    MPI_Group all;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    for (int round = 0; round < 100; ++round) {
        MPI_Comm parent, child;
        MPI_Comm_create_from_group(all, "parent", MPI_INFO_NULL, MPI_ERRORS_RETURN, &parent);
        if (MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &child) == MPI_SUCCESS) {
            MPIX_Comm_revoke(parent);
            MPI_Comm_free(&child);
        }
        MPI_Comm_free(&parent);
    }
    MPI_Group_free(&all);
    return MPI_Session_finalize(&session);
}
