"""The flags and variables of other MPIs are followed, or named as ignored."""

from peers import TERN, TWO_SOCKETS
from support import PREFIX, Case, mpiexec

TALKER = PREFIX / "tests/launcher_talker"
SHOW = "sh", "-c", 'echo "$FI_PROVIDER|$TERN_TRANSPORT"'


def assignments(text: str) -> dict[str, str]:
    return dict(word.split("=", 1) for word in text.split())


class Followed(Case):
    def test_providers(self) -> None:
        for variables, expected in {
            "OMPI_MCA_btl=self,tcp": "tcp|net", "OMPI_MCA_btl=self,vader,tcp": "tcp|", "OMPI_MCA_btl=self,sm": "|",
            "OMPI_MCA_btl=openib,sm,self": "verbs|", "OMPI_MCA_btl=^vader": "|net", "OMPI_MCA_mtl=psm2": "psm2|",
            "OMPI_MCA_btl=self,tcp OMPI_MCA_pml=cm": "|", "OMPI_MCA_mtl_ofi_provider_exclude=efa": "^efa|",
            "I_MPI_OFI_PROVIDER=psm3": "psm3|", "I_MPI_OFI_PROVIDER=psm3 FI_PROVIDER=efa": "efa|",
            "I_MPI_FABRICS=ofi": "|net", "I_MPI_FABRICS=shm:ofi": "|", "UCX_TLS=tcp,self,sm": "tcp|",
            "MPIR_CVAR_NOLOCAL=1": "|net", "MPIR_CVAR_NOLOCAL=0": "|",
        }.items():
            with self.subTest(variables):
                self.prints(mpiexec(*SHOW, variables={"FI_PROVIDER": ""} | assignments(variables)), [expected])

    def test_flags_beat_the_environment_and_terns_own_beat_others(self) -> None:
        flags = "--mca", "mtl_ofi_provider_include", "cxi"
        self.prints(mpiexec(*flags, *SHOW, variables=assignments("FI_PROVIDER=efa I_MPI_OFI_PROVIDER=psm3")), ["cxi|"])
        self.prints(mpiexec("-x", "FI_PROVIDER=efa", *flags, *SHOW), ["efa|"])
        self.assertEqual(TERN.bindings(TWO_SOCKETS, "-n", 2, "--bind-to-core", variables={"I_MPI_PIN": "0"}), "0 1")
        self.assertEqual(TERN.bindings(TWO_SOCKETS, "--map-by", "slot:PE=2", variables={"I_MPI_PIN_DOMAIN": "1"}),
                         "0-1")

    def test_bindings(self) -> None:
        for variables, cores in {
            "I_MPI_PIN=off": "- - -", "MV2_ENABLE_AFFINITY=0": "- - -", "I_MPI_PIN_DOMAIN=socket": "0-7 8-15 0-7",
            "I_MPI_PIN_DOMAIN=omp OMP_NUM_THREADS=4": "0-1 2-3 4-5", "I_MPI_PIN_PROCESSOR_LIST=6,2-3": "t6 t2 t3",
            "MV2_CPU_MAPPING=0,1:4-7:9": "0 2-3 t9", "OMPI_MCA_hwloc_base_cpu_list=4-6": "4 5 6",
            "PRTE_MCA_rmaps_default_mapping_policy=numa:PE=2": "0-1 8-9 2-3",
        }.items():
            with self.subTest(variables):
                self.assertEqual(TERN.bindings(TWO_SOCKETS, "-n", 3, variables=assignments(variables)), cores)
        self.fails(mpiexec("true", variables={"HYDRA_BINDING": "chair"}), 1, 'HYDRA_BINDING does not know "chair"')

    def test_interfaces(self) -> None:
        job = "-n", 3, "--mca", "btl", "self,tcp"
        for flags in "--mca btl_tcp_if_include tin0,lo", "--mca btl_tcp_if_include 127.0.0.0/8", "-iface lo":
            with self.subTest(flags):
                self.prints(mpiexec(*job, *flags.split(), TALKER, variables={"TERN_INTERFACE": "tin0"}), ["127.0.0.1"])
        self.prints(mpiexec(*job, TALKER, variables={"HYDRA_IFACE": "tin0"}), ["127.0.0.1"])
        for flags, message in {"-iface tin0": '_IFACE is "tin0"', "-x UCX_NET_DEVICES=tin0:1": '_DEVICES is "tin0:1"',
                               "--mca btl_tcp_if_include 240.0.0.0/8": '_include is "240',
                               "--mca btl_tcp_if_include 127.0.0.0/33": "neither a name nor a subnet",
                               "--mca btl_tcp_if_include lo --mca btl_tcp_if_exclude lo": '_exclude is "lo"'}.items():
            with self.subTest(flags):
                result = mpiexec(*job, *flags.split(), TALKER)
                self.assertNotEqual(result.returncode, 0)
                self.assertIn(message, result.stderr)

    def test_a_choice_of_adapters_leaves_tcp_alone(self) -> None:
        self.prints(mpiexec("-n", 2, "--mca", "btl", "self,tcp", "-iface", "lo", "--mca", "btl_openib_if_include",
                            "mlx5_9", TALKER), ["127.0.0.1"])


class Ignored(Case):
    def test_one_line_names_them_all(self) -> None:
        flags = "-membind firsttouch --mca coll ^hcoll --map-by core:nolocal".split()
        result = mpiexec("-n", 3, *flags, "true", variables={"I_MPI_PIN_ORDER": "scatter"})
        self.fails(result, 0, 'ignoring -membind "firsttouch"; "nolocal" in --map-by; OMPI_MCA_coll=.*I_MPI_PIN_ORDER')
        self.succeeds(mpiexec("--quiet", *flags, "true"))

    def test_harmless_ones_pass_in_silence(self) -> None:
        self.succeeds(mpiexec("--mca", "btl_base_warn_component_unused", 0, "--prefix", "/opt", "true",
                              variables={"I_MPI_ROOT": "/opt", "OMPI_MCA_rmaps_base_oversubscribe": "1"}))

    def test_a_rank_file_leaves_no_room_for_a_mapping(self) -> None:
        ranks = self.write("ranks", "rank 0=localhost slot=0")
        self.fails(mpiexec("-rf", ranks, "--map-by", "socket", "true"), 0, "beside the rank file")

    def test_programs_cannot_differ_in_binding(self) -> None:
        self.fails(mpiexec("--bind-to", "core", "true", ":", "--bind-to", "none", "true"), 0, '--bind-to "core"')
