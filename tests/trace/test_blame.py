"""Whom a report blames: to the millisecond in logs with chosen times, and by rank in programs with planted delays."""

import re
import unittest

from common import HERE, MPIEXEC, PROGRAMS, Log, Scratch, run, table


class ChosenTimes(Scratch):
    def setUp(self):
        super().setUp()
        self.logs = [Log(rank, 3) for rank in range(3)]

    def blame(self):
        self.save(self.logs)
        return [row[:4] for row in table(self.report(), "blame")]

    def test_a_wait_for_several_counts_whole_against_the_last(self):
        a, b, c = self.logs
        a.call("Irecv", 0, 0, (Log.POST, 3))
        a.call("Irecv", 0, 0, (Log.POST, 4))
        a.call("Waitall", 10, 200, a.match(1, 3), a.match(2, 4), (Log.CONCLUDE, 3), (Log.CONCLUDE, 4))
        b.send(110, to=0)
        c.send(160, to=0)
        self.assertEqual(self.blame(), [["rank 2", "150 ms", "0", "0"]])

    def test_a_call_that_happens_to_match_a_message_does_not_wait_for_it(self):
        a, b, c = self.logs
        a.call("Irecv", 0, 0, (Log.POST, 3))
        a.call("File_write", 0, 100, a.match(1, 3))
        a.call("Wait", 100, 101, (Log.CONCLUDE, 3))
        b.send(90, to=0)
        self.assertEqual(self.blame(), [])

    def test_blame_passes_on_while_the_late_rank_waits_itself(self):
        a, b, c = self.logs
        a.receive(0, 131, source=1)
        b.receive(20, 100, source=2)
        b.send(130, to=0)
        c.send(100, to=1)
        self.assertEqual(self.blame(), [["rank 2", "160 ms", "0", "0"], ["rank 1", "50.0 ms", "0", "0"]])

    def test_receives_pair_in_the_order_of_posting_but_for_cancelled_ones(self):
        a, b, c = self.logs
        for request in 3, 4, 5:
            a.call("Irecv", 0, 0, (Log.POST, request))
        a.call("Wait", 0, 0, (Log.CANCEL, 3))
        a.call("Wait", 0, 300, a.match(1, 4), a.match(1, 5), (Log.CONCLUDE, 5))
        a.call("Wait", 300, 300, (Log.CONCLUDE, 4))
        b.send(100, to=0)
        b.send(300, to=0)
        self.assertEqual(self.blame(), [["rank 1", "300 ms", "0", "0"]])

    def test_another_thread_may_wait_for_a_request(self):
        a, b, c = self.logs
        a.call("Irecv", 0, 0, (Log.POST, 3), thread=1)
        a.call("Wait", 0, 300, a.match(1, 3), (Log.CONCLUDE, 3))
        b.send(200, to=0)
        self.assertEqual(self.blame(), [["rank 1", "200 ms", "0", "0"]])

    def test_a_broadcast_does_not_wait_for_one_who_comes_after_it_has_left(self):
        for log, begin in zip(self.logs, [0, 100, 500]):
            log.call("Bcast", begin, max(begin, 100) + 1, (Log.COLLECTIVE, 0, 2, 8))
        self.assertEqual(self.blame(), [["rank 1", "0", "0", "100 ms"]])

    def test_clocks_that_differ_lose_no_time(self):
        a, b, c = self.logs
        a.receive(0, 100, source=1)
        a.send(100, to=1)
        b.receive(0, 100, source=0)
        b.send(100, to=0)
        self.assertEqual([row[1] for row in self.blame()], ["100 ms", "100 ms"])


class PlantedDelays(Scratch):
    def page(self, *arguments):
        job = run(*MPIEXEC, "--trace", self.trace, "-n", 5, PROGRAMS / "delayed", *arguments)
        self.assertEqual((job.returncode, job.stderr), (0, ""))
        return self.report()

    def test_each_line_that_waits_names_the_late_rank(self):
        page = self.page()
        self.assertEqual(table(page, "blame")[0][0], "rank 3")
        awaited = {re.sub(r" in .*delayed\.c(:\d+).*", r"\1", row[0]): row[3] for row in table(page, "sites")}
        marked = [re.search(r"MPI_\w+", line)[0] + f":{number}" for number, line in
                  enumerate((HERE / "delayed.c").read_text().splitlines(), 1) if "/* waits */" in line]
        self.assertEqual(len(marked), 13)
        self.assertEqual({line: awaited.get(line) for line in marked}, dict.fromkeys(marked, "rank 3"))

    def test_ranks_that_pass_on_a_delay_are_not_blamed(self):
        first = table(self.page("chain"), "blame")[0]
        self.assertEqual(first[0], "rank 3")
        self.assertGreater(int(first[5].rstrip("%")), 50)


unittest.main()
