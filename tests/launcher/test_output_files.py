"""Output in files for each rank, and input for a rank other than the first."""

from support import ACTOR, Case, mpiexec, pretend

SPEAK = "sh", "-c", "echo out $PMI_RANK; printf 'err %s' $PMI_RANK >&2"


class Files(Case):
    def written(self) -> dict[str, str]:
        return {str(file.relative_to(self.scratch)): file.read_text() for file in self.scratch.rglob("*")
                if file.is_file()}

    def test_a_directory_for_each_rank(self) -> None:
        self.prints(mpiexec("-n", 11, "--output-filename", "a/b:nocopy", *SPEAK, cwd=self.scratch), [])
        self.assertEqual(self.written(), {f"a/b/1/rank.{rank:02}/std{name}": f"{name} {rank}{end}"
                                          for rank in range(11) for name, end in (("out", "\n"), ("err", ""))})

    def test_ranks_may_share_a_file_and_old_text_goes(self) -> None:
        self.write("a", "from an earlier job\n")
        self.prints(mpiexec(*pretend("a:2,b"), "-l", "-outfile-pattern", "%h", "-errfile-pattern", "%h", *SPEAK,
                            cwd=self.scratch), [])
        self.assertEqual({name: sorted(text.splitlines()) for name, text in self.written().items()},
                         {"a": ["[0] err 0", "[0] out 0", "[1] err 1", "[1] out 1"], "b": ["[2] err 2", "[2] out 2"]})

    def test_much_output_of_one_rank_that_fails(self) -> None:
        result = mpiexec("-outfile-pattern", "o", "--report-bindings", "sh", "-c", "seq 300000; exit 3",
                         cwd=self.scratch)
        self.assertRegex(result.stderr, "not bound\n.*status 3")
        self.assertEqual(self.written(), {"o": "".join(f"{number + 1}\n" for number in range(300000))})

    def test_a_spawned_job_has_files_of_its_own(self) -> None:
        self.prints(mpiexec(*pretend("a"), "-outfile-pattern", "%g.%r", ACTOR, "spawn", ACTOR, cwd=self.scratch), [])
        self.assertEqual({name: text[:11] for name, text in self.written().items()},
                         {"0.0": "", "1.0": "rank 0 of 2", "1.1": "rank 1 of 2"})

    def test_files_that_cannot_be_written(self) -> None:
        result = mpiexec("--output-filename", self.write("file", ""), "echo", "started")
        self.fails(result, 1, "cannot create .*file/1/rank.0/stdout: Not a directory")
        self.assertEqual(result.stdout, "")
        self.fails(mpiexec("-outfile-pattern", "/dev/full", "echo"), 1, "No space left")


class Input(Case):
    def test_it_reaches_a_rank_anywhere_in_the_tree(self) -> None:
        for reader in 0, 2, 5, "none":
            result = mpiexec(*pretend("a,b:2,c,d,e"), "--fan-out", 2, "--stdin", reader, "sh", "-c",
                             "echo $PMI_RANK $(wc -c)", stdin="x" * 200000)
            self.prints(result, [f"{rank} {200000 if rank == reader else 0}" for rank in range(6)])
