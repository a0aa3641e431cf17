/* Each rank writes its number into one HDF5 dataset, and reads all of them back. */
#include <hdf5.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int rank = 0;
    int size = 0;
    int length = 0;
    int all[3] = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Get_library_version(version, &length);

    const hsize_t one = 1;
    const hsize_t total = size;
    const hsize_t own = rank;
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    const hid_t together = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(together, H5FD_MPIO_COLLECTIVE);
    const hid_t file = H5Fcreate("ranks.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    const hid_t space = H5Screate_simple(1, &total, NULL);
    const hid_t set = H5Dcreate(file, "ranks", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    const int number = rank + 1;
    H5Sselect_hyperslab(space, H5S_SELECT_SET, &own, NULL, &one, NULL);
    H5Dwrite(set, H5T_NATIVE_INT, H5Screate_simple(1, &one, NULL), space, together, &number);
    H5Fflush(file, H5F_SCOPE_GLOBAL);
    H5Dread(set, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, together, all);
    H5Dclose(set);
    H5Fclose(file);
    H5Pclose(access);
    if (rank == 0) printf("%.4s %d %d %d\n", version, all[0], all[1], all[2]);
    return MPI_Finalize();
}
