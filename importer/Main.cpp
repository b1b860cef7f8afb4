// gnnc-import: the commands `gnnc import`, `gnnc init` and `gnnc partition`. It
// is a program of its own so that the compiler does not load Arrow.

#include "importer/Commands.h"
#include "importer/Detection.h"
#include "importer/LayoutFlags.h"
#include "runtime/support/Error.h"
#include "runtime/support/InputFile.h"
#include "runtime/support/Process.h"
#include "runtime/support/Usage.h"

#include <csignal>
#include <iostream>

using namespace gnnc;
using namespace gnnc::importer;

static void addBudgetOptions(CLI::App &Command, SourceOptions &Source) {
  Command
      .add_option(
          "--memory-limit,--memory", Source.Memory,
          "The memory budget, such as 4GiB; at least 128MiB (default: half "
          "of the machine's)")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->type_name("SIZE");
  Command
      .add_option(
          "--scratch", Source.Scratch,
          "Where data beyond the budget waits (default: beside the output, "
          "or in TMPDIR or /var/tmp)")
      ->check(CLI::ExistingDirectory.description(""))
      ->type_name("DIR");
  Command.add_flag("-q,--quiet", Source.Quiet, "Show no progress");
}

static void addSourceOptions(CLI::App &Command, SourceOptions &Source) {
  const auto AddList = [&](const char *Name, std::vector<std::string> &Values,
                           const char *Form, const char *Help) {
    Command.add_option(Name, Values, Help)
        ->type_name(Form)
        ->allow_extra_args(false);
  };
  Command
      .add_option("SOURCE", Source.Path, "A folder or file of data, or a store")
      ->required()
      ->type_name("");
  Command
      .add_option("--format", Source.Reading.Format,
                  "The layout (default: detect it)")
      ->check(CLI::IsMember(formatNames()));
  AddList("--rename-table", Source.Changes.TableRenames, "OLD=NEW",
          "Rename a table");
  AddList("--rename", Source.Changes.Renames, "[TABLE.]OLD=NEW",
          "Rename a column");
  AddList("--columns", Source.Changes.Headers, "TABLE=NAME,...",
          "Name the columns of a table that has no header");
  AddList(
      "--key", Source.Changes.Keys, "TABLE=COLUMN[,...]",
      "The columns that identify a table's rows, or none for their numbers");
  AddList("--missing", Source.Changes.Missing, "TEXT",
          "A text that stands for an empty cell");
  AddList("--date-format", Source.Changes.DateFormats, "[TABLE.COLUMN=]FORMAT",
          "How dates are written, such as %d/%m/%Y");
  AddList("--skip", Source.Changes.Skips, "TABLE[.COLUMN]",
          "Leave out a table or a column");
  AddList("--foreign-key", Source.Changes.ForeignKeys,
          "[EDGES:]TABLE.COLUMN=TARGET",
          "Make an edge set of a column that holds TARGET's ids");
  AddList("--ends", Source.Changes.Ends, "EDGES=SOURCE:DESTINATION",
          "Name the node sets at the ends of an edge table");
  AddList("--names", Source.Changes.Names, "TABLE.COLUMN",
          "Read a column as the names of categories");
  Command
      .add_option("--encoding", Source.Encoding,
                  "That of text with no byte-order mark (default: UTF-8)")
      ->type_name("NAME");
  Command.add_flag("--drop-dangling", Source.DropDangling,
                   "Leave out edges that name an unknown id, and count them");
  addLayoutFlags(Command, Source.Reading);
  addBudgetOptions(Command, Source);
}

static void addPositionOptions(CLI::App &Command, PositionFlags &Flags) {
  const auto Add = [&](const char *Name, std::vector<std::string> &Values,
                       const char *Help) {
    Command.add_option(Name, Values, Help)
        ->type_name("[FIELD=][EDGES:]K")
        ->allow_extra_args(false)
        ->needs("--output");
  };
  Add("--random-walk-pe", Flags.RandomWalks,
      "Add to each node the chances that a walk returns in 1 to K steps "
      "(default FIELD: random_walk_pe)");
  Add("--laplacian-pe", Flags.Laplacians,
      "Add to each node K eigenvectors of its graph's Laplacian (default "
      "FIELD: laplacian_eigenvector_pe)");
  Command.add_flag("--undirected-walks", Flags.UndirectedWalks,
                   "Random walks follow each edge both ways");
}

static CLI::App &addImport(CLI::App &App, SourceOptions &Source,
                           ImportOptions &Options) {
  CLI::App &Command = *App.add_subcommand(
      "import", "Convert data once to a memory-mapped store");
  Command.add_option("-o,--output", Options.Output, "The store to write")
      ->type_name("STORE");
  Command
      .add_option(
          "--model", Options.Model,
          "Import what this model's data block declares (default: infer it)")
      ->type_name("FILE");
  Command.add_option("-D", Options.Defines, "Override a const of the model")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  Command
      .add_option_function<std::string>(
          "--features",
          [&](const std::string &Type) {
            using enum data::FloatType;
            if (Type != "f32")
              Options.Features = Type == "f16" ? F16 : BF16;
          },
          "How to store float features (default: f32)")
      ->check(CLI::IsMember({"f32", "f16", "bf16"}));
  Command.add_flag("--verify", Options.Verify,
                   "Check every block of the store SOURCE, or of the new one");
  addPositionOptions(Command, Options.Encodings);
  addSourceOptions(Command, Source);
  addExamples(
      Command,
      {"gnnc import tables -o tables.store",
       "gnnc import tables.store  # list what it holds",
       "gnnc import --verify tables.store",
       "gnnc import molecules -o molecules.store --random-walk-pe 20",
       "gnnc import shop -o shop.store --foreign-key order.buyer=customer"});
  return Command;
}

static void addInit(CLI::App &App, SourceOptions &Source,
                    InitOptions &Options) {
  CLI::App &Command =
      *App.add_subcommand("init", "Print a working model for some data");
  Command
      .add_option(
          "--label", Options.Label,
          "The field to predict (default: the one that is named as labels are)")
      ->type_name("[TABLE.]FIELD");
  Command
      .add_option("--links", Options.Links,
                  "Predict the edges of this table, or of the only one")
      ->expected(0, 1)
      ->type_name("[EDGES]")
      ->excludes("--label");
  Command
      .add_option("--time", Options.Times,
                  "The field that says when a table's rows became known, or "
                  "none for no time bound")
      ->type_name("[TABLE.]FIELD")
      ->allow_extra_args(false);
  Command
      .add_option("--timeless", Options.Timeless,
                  "A table whose rows every prediction may see")
      ->type_name("TABLE")
      ->allow_extra_args(false);
  addSourceOptions(Command, Source);
  addExamples(Command, {"gnnc init tables > model.gnn",
                        "gnnc init shop --label customer.churned > shop.gnn"});
}

static CLI::App &addPartition(CLI::App &App, SourceOptions &Source,
                              PartitionOptions &Options) {
  CLI::App &Command = *App.add_subcommand(
      "partition", "Cut a store into parts, one for each rank");
  Command.add_option("STORE", Source.Path, "A store, from `gnnc import`")
      ->required()
      ->type_name("");
  Command.add_option("--parts", Options.Parts, "How many parts to make")
      ->required()
      ->check(CLI::Range(1, MostParts).description(""))
      ->type_name("N");
  Command
      .add_option("-o,--output", Options.Output,
                  "The folder to write; an older cut there is replaced")
      ->required()
      ->check([](const std::string &Name) {
        return Name.empty() ? "name a folder" : "";
      })
      ->type_name("DIR");
  Command
      .add_option("--by", Options.Columns,
                  "A field that gives each node's or graph's part (default: "
                  "cut with METIS)")
      ->type_name("[TABLE.]FIELD")
      ->allow_extra_args(false);
  Command
      .add_option("--seed", Options.Seed,
                  "Of the cut's random choices (default: 0)")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("N")
      ->excludes("--by");
  addBudgetOptions(Command, Source);
  addExamples(Command,
              {"gnnc partition tables.store --parts 4 -o parts",
               "gnnc partition big.store --parts 64 -o parts --memory-limit "
               "4GiB",
               "gnnc partition shop.store --parts 3 -o parts --by region"});
  return Command;
}

static int run(int Argc, char **Argv) {
  CLI::App App("Reads users' data", "gnnc");
  addProgramFlags(App);
  App.require_subcommand(1);
  SourceOptions Source;
  ImportOptions Options;
  InitOptions First;
  const CLI::App &Import = addImport(App, Source, Options);
  addInit(App, Source, First);
  PartitionOptions Cutting;
  const CLI::App &Partition = addPartition(App, Source, Cutting);
  try {
    App.parse(Argc, Argv);
  } catch (const CLI::Success &Help) {
    return App.exit(Help);
  } catch (const CLI::ParseError &Failure) {
    throw UsageError(std::string(Failure.what()) + "; see --help");
  }
  if (Source.Memory != 0 && Source.Memory < LeastMemory)
    throw UsageError("--memory-limit must be at least " +
                     formatBytes(LeastMemory));
  announceEdits(Source.Changes, /*HasModel=*/!Options.Model.empty(),
                Source.Reading);
  std::string Result;
  if (Partition.parsed())
    Result = runPartition(Source, Cutting);
  else if (!Import.parsed())
    Result = runInit(Source, First);
  else if (!Options.Output.empty())
    Result = runImport(Source, Options);
  else
    Result = runInspect(Source, Options.Verify);
  checkInputs();
  if (!(std::cout << Result << std::flush))
    throwSystemError("cannot write to standard output");
  return 0;
}

int main(int Argc, char **Argv) {
  openStandardDescriptors();
  watchInputs();
  // A limit on file sizes then shows as an error that can be reported.
  (void)std::signal(SIGXFSZ, SIG_IGN);
  try {
    return run(Argc, Argv);
  } catch (const std::bad_alloc &) {
    std::cerr << "error: out of memory\n";
  } catch (const UsageError &Failure) {
    std::cerr << "error: " << Failure.what() << '\n';
    return 2;
  } catch (const std::exception &Failure) {
    std::cerr << "error: " << describeFailure(Failure) << '\n';
  }
  return 1;
}
