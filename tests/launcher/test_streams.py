"""Standard input and output, on this host and through agents."""

import os
import pty
import subprocess

from support import LIMIT_SECONDS, MPIEXEC, Case, mpiexec, pretend, run, started


class Here(Case):
    place: tuple[str, ...] = ()

    def test_lines_stay_whole(self) -> None:
        program = ("import os\ntext = (os.environ['PMI_RANK'] * 70001 + '\\n').encode() * 20\n"
                   "while text: text = text[os.write(1, text[:3001]):]")
        self.prints(mpiexec(*self.place, "-n", 3, "python3", "-c", program), [digit * 70001 for digit in "012"] * 20)

    def test_lines_written_slowly_stay_whole(self) -> None:
        self.prints(mpiexec(*self.place, "-n", 3, "sh", "-c", "printf $PMI_RANK; sleep 0.3; echo $PMI_RANK"),
                    ["00", "11", "22"])

    def test_unfinished_last_lines_stay_apart(self) -> None:
        self.assertEqual(self.succeeds(mpiexec(*self.place, "-n", 2, "printf", "x")), "x\nx")

    def test_tags(self) -> None:
        self.prints(mpiexec(*self.place, "-l", "-n", 2, "printf", "a\\nb\\n"), ["[0] a", "[0] b", "[1] a", "[1] b"])
        result = mpiexec(*self.place, "--tag-output", "-n", 1, "sh", "-c", "echo a; echo b >&2")
        self.assertEqual((result.stdout, result.stderr), ("[1,0]<stdout>: a\n", "[1,0]<stderr>: b\n"))

    def test_a_prompt_appears(self) -> None:
        with started(*self.place, "-n", 2, "sh", "-c",
                     '[ $PMI_RANK = 1 ] || { printf "name? "; read x; echo "$x"; }') as job:
            self.assertEqual(job.output.read(6), "name? ")
            job.input.write("tern\n")
            job.input.flush()
            self.assertEqual((job.output.read(), job.status()), ("tern\n", 0))

    def test_input_goes_to_rank_0(self) -> None:
        text = "".join(f"{number}\n" for number in range(300000))
        self.assertTrue(self.succeeds(mpiexec(*self.place, "-n", 3, "cat", stdin=text)) == text)

    def test_unread_input_is_no_obstacle(self) -> None:
        self.prints(mpiexec(*self.place, "-n", 2, "head", "-n1", stdin="line\n" * 300000), ["line"])

    def test_a_reader_that_leaves_ends_the_job(self) -> None:
        with started(*self.place, "-n", 2, "yes") as job:
            job.output.close()
            self.assertEqual((job.status(), job.errors.read()), (141, ""))

    def test_a_full_disk_is_reported(self) -> None:
        self.fails(run("sh", "-c", '"$@" >/dev/full', "sh", MPIEXEC, *self.place, "-n", 2, "echo"), 1, "No space left")

    def test_ranks_see_a_terminal_when_there_is_one(self) -> None:
        master, slave = pty.openpty()
        with open(master, "rb", buffering=0) as screen, open(slave, "wb") as terminal:
            subprocess.run([MPIEXEC, *self.place, "-n", "2", "sh", "-c", "[ -t 1 ] && echo yes"], check=True,
                           stdin=subprocess.DEVNULL, stdout=terminal, timeout=LIMIT_SECONDS)
            self.assertEqual(screen.readline() + screen.readline(), b"yes\r\n" * 2)


class Elsewhere(Here):
    place = ("--fan-out", "1", *pretend("a,b"))


class Unusual(Case):
    def test_an_open_line_does_not_hold_others_for_ever(self) -> None:
        go_on = self.scratch / "go_on"
        os.mkfifo(go_on)
        with started("sh", "-c", "printf 'name? '; read x", ":", "cat", go_on) as job:
            self.assertEqual(job.output.read(6), "name? ")
            go_on.write_text("other\n")
            self.assertEqual([job.output.readline(), job.output.readline()], ["\n", "other\n"])

    def test_closed_streams(self) -> None:
        self.succeeds(run("sh", "-c", '"$@" <&- >&-', "sh", MPIEXEC, "-n", 2, "sh", "-c", "cat; echo lost"))

    def test_a_reader_that_the_shell_made_our_child_is_left_alone(self) -> None:
        self.prints(run("bash", "-c", 'exec "$@" > >(sleep 2.5; cat)', "bash", MPIEXEC, "echo", "kept"), ["kept"])
        self.assertIn("--bad", run("bash", "-c", 'exec "$@" 2> >(sleep 0.1; cat)', "bash", MPIEXEC, "--bad").stdout)
