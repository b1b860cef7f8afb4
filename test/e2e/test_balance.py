"""Ranks' shares of each batch can move, with the results of equal shares, and be replayed."""

import json
import shutil

from e2e import support, test_batches, test_links, test_sampling

SAMPLED = ("--batch-size", 8, "--fanout", "3,2")
TWO = ("--ranks", 2, "--rank-timeout", 20)

# It takes its answers, in turn, from the variable ANSWERS: a status, and a share for each rank.
SCRIPTED = """
#include "gnnc_policy.h"
#include <stdlib.h>

static int decide(const struct GnncMeasures *Measures, double *Shares) {
  static char *Next;
  if (!Next || !*Next)
    Next = getenv("ANSWERS");
  int Status = (int)strtod(Next, &Next);
  for (int Rank = 0; Rank < Measures->Ranks; ++Rank)
    Shares[Rank] = strtod(Next, &Next);
  return Status;
}
const struct GnncPolicy GnncSharePolicy = {VERSION, decide};
"""
# Stands in for a process that takes the core for 50 ms whenever a rank offers it.
RIVAL = """
#include <unistd.h>
int sched_yield(void) { return usleep(50000); }
"""
SWINGS = {"ANSWERS": "0 0.75 0.25  0 0 1  0 1 0"}


def decisions(run):
    return [json.loads(line) for line in (run / "shares.jsonl").read_text().splitlines()[1:]]


def weights(run):
    return (run / "last.safetensors").read_bytes()


class Shares(support.TestCase):
    def setUp(self):
        super().setUp()
        self.use(test_sampling.EMBEDDINGS, test_sampling.shop_tables())

    def use(self, program, tables):
        self.trainer = support.compile_program(program)
        self.data = self.tables(next(iter(tables)), **tables)

    def fit(self, *flags, **options):
        return self.train(self.trainer, self.data, *flags, **options)

    def resume(self, run, *flags, **options):
        flags = ("--data", self.data, "--out", run, "--resume", *flags)
        return support.run(self.trainer, "train", *flags, **options)

    def refusal(self, *flags, status=1, **options):
        flags = ("--data", self.data, "--out", self.folder / "refused", "--overwrite", *flags)
        return support.run(self.trainer, "train", *flags, status=status, **options).stderr

    def library(self, source, *flags):
        compiler = shutil.which("cc") or shutil.which("clang-22")
        strict = ("-shared", "-fPIC", "-Wall", "-Werror", "-I", support.ROOT / "runtime/abi")
        library = self.folder / f"{source.stem}.so"
        support.call(compiler, *strict, *flags, source, "-o", library)
        return library

    def scripted(self, *flags, version="GNNC_POLICY_VERSION"):
        (self.folder / "scripted.c").write_text(SCRIPTED)
        return self.library(self.folder / "scripted.c", f"-DVERSION={version}", *flags)

    def log_file(self, *lines):
        text = "\n".join(map(json.dumps, ({"format_version": 1}, *lines)))
        (self.folder / "given.jsonl").write_text(text)
        return self.folder / "given.jsonl"

    def assert_same_losses(self, run, other):
        for key in ("loss", "val_loss"):
            actual, expected = (
                [line.get(key, 0) for line in support.read_log(each)] for each in (run, other)
            )
            self.assert_close(actual, expected, 2e-4)


class Moving(Shares):
    def assert_moves_and_replays(self, *flags):
        flags = (*flags, "--epochs", 4)
        alone, policy = self.fit(*flags), ("--balance", self.scripted(), "--balance-every", 2)
        for device in support.DEVICES:
            run = self.fit(*flags, *TWO, *policy, device=device, env=SWINGS)
            self.assert_same_losses(run, alone)
            log = decisions(run)
            expected = [[0.5, 0.5], [0.75, 0.25], [0, 1], [1, 0]]
            self.assertEqual([line["shares"] for line in log[:4]], expected)
            replay = ("--replay-shares", run / "shares.jsonl")
            again = self.fit(*flags, *TWO, *replay, device=device)
            self.assertEqual(weights(again), weights(run))
            self.assertEqual(decisions(again), log)

    def test_sampled_seeds(self):
        self.assert_moves_and_replays(*SAMPLED)

    def test_links(self):
        self.use(test_links.FACTS, test_links.fact_tables())
        self.assert_moves_and_replays()
        if support.FULL:
            self.assert_moves_and_replays("--fanout", 2)

    def test_batches_of_graphs_whose_number_differs_between_epochs(self):
        self.use(test_batches.PROGRAM, test_batches.molecules())
        self.assert_moves_and_replays("--batch-nodes", 12)

    def test_a_decision_starts_after_the_batches_that_are_built_ahead(self):
        tables = test_sampling.shop_tables()
        tables["user"]["split"] = ["train"] * 40 + ["val"] * 20
        self.use(test_sampling.EMBEDDINGS, tables)
        placement = self.folder / "placement.json"
        ranks = [{}, {"tasks": {"build": {"threads": 2, "ahead": 3}}}]
        placement.write_text(json.dumps({"format_version": 1, "ranks": ranks}))
        flags = (*SAMPLED, *TWO, "--epochs", 4, "--placement", placement, "--balance-every", 4)
        log = decisions(self.fit(*flags, "--balance", self.scripted(), env=SWINGS))
        self.assertEqual([line["step"] for line in log], [0, 7, 11, 15, 19, 23])
        # Each stretch of four steps has three of one decision, and one of the next.
        rows = [[16, 16], [18, 14], [18, 14], [8, 24], [30, 2]]
        self.assertEqual([line["rows"] for line in log[1:]], rows)

    def test_three_ranks_in_a_log_that_a_user_wrote(self):
        lines = ({"step": 0, "shares": [0.1, 0.2, 0.7]}, {"step": 3, "shares": [0.9, 0, 0.1]})
        flags = (*SAMPLED, "--epochs", 2)
        run = self.fit(*flags, "--ranks", 3, "--replay-shares", self.log_file(*lines))
        self.assert_same_losses(run, self.fit(*flags))
        self.assertEqual(decisions(run), list(lines))

    def test_a_rank_that_waits_for_its_core_counts_as_busy(self):
        # Its gradients take long enough to sum that some rank yields in every step.
        wide = test_sampling.EMBEDDINGS.replace("relu(h)", "Linear(relu(Linear(h, 1500)), 1500)")
        self.use(wide, test_sampling.shop_tables())
        (self.folder / "rival.c").write_text(RIVAL)
        rival = self.library(self.folder / "rival.c")
        env = {**SWINGS, "LD_PRELOAD": str(rival), "OMPI_MCA_mpi_yield_when_idle": "0"}
        policy = ("--balance", self.scripted(), "--balance-every", 2)
        log = decisions(self.fit(*SAMPLED, *TWO, "--epochs", 2, *policy, env=env))
        self.assertGreaterEqual(min(max(line["busy_seconds"]) for line in log[1:]), 0.05)

    def test_the_policy_of_speed_and_the_example(self):
        flags = (*SAMPLED, *TWO, "--epochs", 3)
        equal = self.fit(*flags)
        self.assertFalse((equal / "shares.jsonl").exists())
        for policy in ("speed", self.library(support.ROOT / "examples/policy.c")):
            run = self.fit(*flags, "--balance", policy, "--balance-every", 2)
            self.assert_same_losses(run, equal)
            again = self.fit(*flags, "--replay-shares", run / "shares.jsonl")
            self.assertEqual(weights(again), weights(run))
            log = decisions(run)
            for first in log[1:2]:
                speeds = [n / time for n, time in zip(first["rows"], first["busy_seconds"])]
                self.assertGreaterEqual((first["shares"][0] - 0.5) * (speeds[0] - speeds[1]), 0)


class Resuming(Shares):
    def test_the_log_of_a_resumed_run_repeats_it(self):
        policy = ("--balance", self.scripted(), "--balance-every", 2)
        for device in support.DEVICES if support.FULL else ("cpu",):
            options = {"device": device, "env": SWINGS}
            run = self.fit(*SAMPLED, *TWO, *policy, "--epochs", 2, **options)
            # What a kill after the last checkpoint would leave.
            with (run / "shares.jsonl").open("a") as log:
                log.write('{"step":900,"shares":[0.125,0.875]}\n{"step":9')
            self.resume(run, *TWO, "--epochs", 4, **options)
            steps = sum(line["steps"] for line in support.read_log(run))
            self.assertIn(decisions(run)[-1]["step"], range(steps - 2, steps + 9))
            self.resume(run, *TWO, "--epochs", 5, "--balance", "off", **options)
            self.assertEqual(decisions(run)[-1], {"step": steps, "shares": [0.5, 0.5]})

            replay = (*SAMPLED, *TWO, "--replay-shares", run / "shares.jsonl")
            self.assertEqual(weights(self.fit(*replay, "--epochs", 5, **options)), weights(run))
            broken = self.fit(*replay, "--epochs", 3, **options)
            self.resume(broken, *TWO, "--epochs", 5, **options)
            self.assertEqual(weights(broken), weights(run))

    def test_other_ranks_go_on_with_the_log_and_a_new_run_drops_it(self):
        run = self.fit(*SAMPLED, *TWO, "--balance", "speed", "--epochs", 1)
        self.assertIn("--balance has nothing to do", self.resume(run, "--epochs", 2).stderr)
        steps = support.read_log(run)[0]["steps"]
        self.assertEqual(decisions(run)[-1], {"step": steps, "shares": [1]})
        flags = ("--data", self.data, "--out", run, "--overwrite", "--epochs", 2)
        message = support.run(
            self.trainer, "train", *flags, "--replay-shares", run / "shares.jsonl", status=1
        ).stderr
        self.assertIn("the source of the shares", message)
        support.run(self.trainer, "train", *flags)
        self.assertFalse((run / "shares.jsonl").exists())


class Refusals(Shares):
    def test_a_policys_bad_answer(self):
        flags = (*SAMPLED, "--rank-timeout", 20, "--balance", self.scripted(), "--balance-every", 2)
        for answer, text in {
            "0 -0.5 1.5": "the share of rank 0 is -0.5",
            "0 0.5 nan": "the share of rank 1 is nan",
            "0 0.5 0.25": "the shares add up to 0.75",
            "0 0.1 0.8 0.1": "the share of rank 1 is 0.8, and must be from 0 to 0.666667",
            "7 0.5 0.5": "it returned 7",
        }.items():
            ranks = ("--ranks", answer.count(" "))
            message = self.refusal(*flags, *ranks, env={"ANSWERS": answer}, device="cuda")
            self.assertIn(f"scripted.so failed after 2 steps: {text}", message)

    def test_a_library_that_is_no_policy(self):
        flags = (*SAMPLED, *TWO, "--balance")
        self.assertIn("takes speed, off or a shared library", self.refusal(*flags, "fastest"))
        self.assertIn("is a policy of version 2", self.refusal(*flags, self.scripted(version=2)))
        other = self.scripted("-DGnncSharePolicy=Other")
        self.assertIn("does not define GnncSharePolicy", self.refusal(*flags, other))

    def test_a_bad_log(self):
        whole = {"step": 0, "shares": [1]}
        for lines, text in (
            ([], "given.jsonl holds no shares"),
            ([{"step": 1, "shares": [1]}], "given.jsonl:2: step: the steps must start at 0"),
            ([whole, whole], "given.jsonl:3: step: the steps must start at 0, and rise"),
            ([{"step": 0, "shares": [0.5]}], "given.jsonl:2: the shares add up to 0.5"),
            ([{"step": 0, "shares": [-1, 2]}], "given.jsonl:2: shares[0]: expected a number"),
            ([{"step": 0, "shares": [0.5, 0.5]}], "has shares for 2 ranks, and this run has 1"),
            ([whole, {"step": 5, "shares": [1, 0]}], "has shares for 2 ranks at step 5"),
        ):
            self.assertIn(text, self.refusal(*SAMPLED, "--replay-shares", self.log_file(*lines)))
        both = ("--replay-shares", self.log_file(whole), "--balance", "speed")
        self.assertIn("excludes", self.refusal(*both, status=2))

    def test_the_whole_graph(self):
        message = self.refusal(*TWO, "--balance", "speed")
        self.assertIn("--balance: shares cannot move, because every step takes the whole", message)
