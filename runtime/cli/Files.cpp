#include "runtime/cli/Files.h"

#include "runtime/data/load/Load.h"
#include "runtime/infer/predict/OutputFiles.h"
#include "runtime/train/RunFolder.h"

#include <map>

namespace gnnc {

static void readsRun(const std::filesystem::path &Folder, CommandFiles &Files) {
  for (const char *Name : run_files::All)
    Files.reads(Folder / Name, "the run's file");
}

static CommandFiles ownFiles() {
  CommandFiles Files;
  Files.reads(realPath("/proc/self/exe"), "the trainer");
  return Files;
}

void checkFiles(const Arguments &Given, const plan::Plan &Plan) {
  CommandFiles Files = ownFiles();
  for (const std::string &Source : Given.Sources)
    Files.reads(Source, "the model");
  data::listDataFiles(Given.Data, Plan.Declared, Files);
  Files.reads(Given.Ids, "the ids");
  Files.reads(Given.Pairs, "the pairs");
  // A resumed run has its earlier flags first.
  std::map<std::string, std::string> Named;
  for (const auto &[Key, Pattern, Value] : Given.Settings)
    Named[Key == "replay_shares" ? "balance" : Key] = Value;
  for (auto [Key, What] : {std::pair{"placement", "the placement"},
                           {"balance", "the source of the shares"}})
    if (std::filesystem::path Path = Named[Key]; Path.is_absolute())
      Files.reads(Path, What);
  Files.reads(Given.Machines, "the machines");
  if (Given.Chosen == Command::Plan)
    Files.reads(Given.Trace, "the trace");

  // A run may start from the weights that it replaces: RunFolder keeps them
  // until it has new ones.
  if (Given.Chosen == Command::Train && Given.Out.empty())
    Files.writes(RunFolder::FreshParent, "--out");
  else if (Given.Chosen == Command::Train)
    RunFolder::listFiles(Given.Out, Files);
  if (std::filesystem::is_directory(Given.Weights))
    readsRun(Given.Weights, Files);
  Files.reads(Given.Weights, "the weights");

  if (Given.Chosen == Command::Train)
    Files.writes(Given.Trace, "--trace");
  if (Given.Chosen == Command::Grad)
    Files.writes(Given.Out, "--out");
  if (Given.Chosen == Command::Predict)
    for (const plan::Output &Output : Plan.Outputs)
      for (const std::string &Name :
           OutputFiles::namesOf(Output.Name, outputFormatNamed(Given.Format)))
        Files.writes(Given.Out / Name, "--out");
  if (const char *Times = std::getenv("GNNC_KERNEL_TIMES"))
    Files.writes(Times, "GNNC_KERNEL_TIMES");
  Files.prints();
}

void checkReportFiles(const Arguments &Given) {
  CommandFiles Files = ownFiles();
  for (const std::string &Folder : Given.Runs)
    readsRun(Folder, Files);
  Files.writes(Given.Out, "--out");
  Files.prints();
}

} // namespace gnnc
