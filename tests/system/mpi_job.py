"""How to start ranks on one host under Open MPI."""

MPIRUN = "mpirun --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader"
MPI_ENV = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0", "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1", "HWLOC_COMPONENTS": "-opencl,-gl,-pci,-linuxio",
    # Open MPI leaks by design.
    "LSAN_OPTIONS": "detect_leaks=0",
}
