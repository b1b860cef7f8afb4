#include "runtime/cli/CommandLine.h"

#include "runtime/data/formats/Values.h"
#include "runtime/device/cpu/Machine.h"
#include "runtime/ranks/Launch.h"
#include "runtime/support/Error.h"
#include "runtime/support/Integers.h"
#include "runtime/support/Usage.h"
#include "runtime/train/Settings.h"

#include <cmath>

namespace gnnc {
namespace {

constexpr int MaxRanks = 1 << 16;

struct SettingFlag {
  const char *Key, *Type, *Help;
};

constexpr SettingFlag BatchFlags[] = {
    {"batch_size", "N",
     "Rows of the first loss's set in a step; 0 for all, auto for what fits"},
    {"batch_graphs", "N", "The most graphs in a batch of graphs"},
    {"batch_nodes", "N", "The most nodes in a batch of graphs"},
    {"batch_edges", "N", "The most edges in a batch of graphs"},
    {"fanout", "[SET=]N,...", "Neighbours for each hop; -1 takes all"},
    {"sample", "RULE", "The edges that a fanout takes: uniform or latest"},
    {"time", "FIELD", "The time field that bounds sampling, or none"}};

constexpr SettingFlag FoldFlags[] = {
    {"fold", "I/K", "Split the rows as fold I of --folds K does; or none"}};

constexpr SettingFlag TrainFlags[] = {
    {"epochs", "N", "Passes over the training rows"},
    {"optimizer", "NAME", "adam, adamw or sgd"},
    {"lr", "[GLOB=]X", "The learning rate; 0 freezes. Can be repeated"},
    {"weight_decay", "[GLOB=]X", "Weight decay. Can be repeated"},
    {"momentum", "X", "SGD's momentum"},
    {"betas", "X,Y", "Adam's decay rates; the default is 0.9,0.999"},
    {"eps", "X", "Adam's epsilon; the default is 1e-8"},
    {"ema_decay", "X",
     "Evaluate and save a moving average of the weights; 0 for none"},
    {"clip_norm", "X", "The largest gradient norm; 0 for no limit"},
    {"schedule", "FORM",
     "constant, cosine(WARMUP), step(EVERY,FACTOR) or "
     "plateau(FACTOR,PATIENCE)"},
    {"accumulate", "N", "Batches in one update"},
    {"eval_every", "N", "Epochs between evaluations; 0 for never"},
    {"monitor", "NAME", "The metric that picks the best epoch"},
    {"patience", "N", "Stop after this many epochs with no new best"},
    {"eval_fanout", "[SET=]N,...", "Neighbours in evaluation; by default all"},
    {"checkpoint_every", "N", "Also save a checkpoint every N steps"},
    {"placement", "FILE", "Where the step's tasks run, as JSON; or none"},
    {"balance", "POLICY",
     "Move the ranks' shares of each batch: speed, a shared library, or off"},
    {"balance_every", "N", "Steps between its decisions"},
    {"replay_shares", "FILE", "Follow the shares.jsonl of a run; or none"}};

/// A resumed run keeps these flags, and may start in another folder.
std::string withWholePath(const SettingFlag &Flag, const std::string &Text) {
  const std::string_view Type = Flag.Type;
  bool IsPath = Type == "POLICY" ? Text != "off" && Text != Balancing::BySpeed
                                 : Type == "FILE" && Text != "none";
  if (IsPath && Text.empty())
    throw UsageError(flagFor(Flag.Key) + ": the path is empty");
  return IsPath ? std::filesystem::absolute(Text).string() : Text;
}

/// Such as "1,2,3" or "0-9".
std::vector<uint64_t> parseSeeds(const std::string &Text) {
  constexpr uint64_t MostSeeds = 10000;
  std::vector<uint64_t> Seeds;
  for (std::string_view Item : data::splitAt(Text, ",")) {
    const size_t Dash = Item.find('-');
    uint64_t First = 0, Last = 0;
    if (!parseExactly(Item.substr(0, Dash), First) ||
        !parseExactly(Item.substr(Dash + 1), Last) || Last < First)
      throw UsageError("--seeds: expected whole numbers or rising ranges, such "
                       "as 1,2,3 or 0-9, not " +
                       quote(Text));
    if (Last - First >= MostSeeds - Seeds.size())
      throw UsageError("--seeds: a series has at most " +
                       std::to_string(MostSeeds));
    for (uint64_t Step = 0; Step <= Last - First; ++Step) {
      if (std::ranges::count(Seeds, First + Step) > 0)
        throw UsageError("--seeds: " + std::to_string(First + Step) +
                         " is given twice");
      Seeds.push_back(First + Step);
    }
  }
  if (Seeds.size() < 2)
    throw UsageError("--seeds lists the seeds, so five are 0-4; for one, give "
                     "--seed");
  return Seeds;
}

class Parser {
public:
  /// `Name` is the program's, for the help.
  explicit Parser(const std::string &Name);
  std::optional<Arguments> parse(int Count, const char *const *Words);

private:
  CLI::App &addCommand(Command Which, const char *Name, const char *Help);
  void addSeries(CLI::App &Train);
  void addReport();
  void addAllExamples(const std::string &Name);
  void addSettings(CLI::App &To, std::span<const SettingFlag> Flags);
  void addTrainSettings(CLI::App &To);
  static CLI::Option *addPath(CLI::App &To, const char *Flag,
                              std::filesystem::path &Path, const char *Type,
                              const char *Help);

  CLI::App App{"A graph neural network, compiled by gnnc."};
  Arguments Parsed;
  std::optional<std::string> Seed;
  std::optional<int> Ranks;
};

Parser::Parser(const std::string &Name) {
  App.name(Name);
  addProgramFlags(App);
  App.require_subcommand(1);
  App.option_defaults()->take_last();

  CLI::App &Train = addCommand(Command::Train, "train",
                               "Train, and print the best epoch's metrics");
  CLI::Option *Folder =
      addPath(Train, "--out", Parsed.Out, "RUN",
              "The run's folder; by default the next of runs/1, runs/2, ...");
  CLI::Option *Overwrite =
      Train.add_flag("--overwrite", Parsed.Overwrite, "Replace an older run");
  Train.add_flag("--debug-nan", Parsed.DebugNan,
                 "Name the source line that first gives a NaN or an infinity");
  Train
      .add_flag("--resume", Parsed.Resume,
                "Go on from the run's checkpoint, with its settings")
      ->needs(Folder)
      ->excludes(Overwrite);
  addPath(Train, "--trace", Parsed.Trace, "FILE",
          "Write the first steps' times as a Chrome trace");
  Train.add_option("--compiled-from", Parsed.Sources)
      ->allow_extra_args(false)
      ->take_all()
      ->group("");
  addSeries(Train);
  addTrainSettings(Train);

  addCommand(Command::Eval, "eval", "Print the metrics of each split");

  CLI::App &Predict =
      addCommand(Command::Predict, "predict", "Write the model's outputs");
  addPath(Predict, "--out", Parsed.Out, "DIR", "The folder for the outputs")
      ->required();
  addPath(Predict, "--ids", Parsed.Ids, "FILE", "Only these ids, one a line");
  Predict.add_option("--format", Parsed.Format, "The default is csv")
      ->check(CLI::IsMember({"csv", "npy", "parquet"}));
  CLI::Option *Pairs =
      addPath(Predict, "--pairs", Parsed.Pairs, "FILE",
              "Score these links: a CSV file like the edge table");
  Predict
      .add_option("--top-k", Parsed.TopK, "Each source's best unknown links")
      ->type_name("K")
      ->check(CLI::Range(1, INT32_MAX))
      ->excludes(Pairs);

  CLI::App &Grad = addCommand(Command::Grad, "grad",
                              "Write one step's loss, outputs and gradients");
  addPath(Grad, "--out", Parsed.Out, "FILE", "The safetensors file to write")
      ->required();

  CLI::App &Plan =
      addCommand(Command::Plan, "plan",
                 "Print a run's memory and steps without starting it");
  Plan.add_option("--format", Parsed.Format,
                  "dot and json give the step's dependency graph")
      ->check(CLI::IsMember({"text", "dot", "json"}));
  CLI::Option *Trace =
      addPath(Plan, "--trace", Parsed.Trace, "FILE",
              "Add the times in a trace, and mark the critical path");
  CLI::Option *Machines =
      addPath(Plan, "--machines", Parsed.Machines, "FILE",
              "Predict the step's time on these machines, given as JSON")
          ->needs(Trace);
  Plan.add_flag("--search", Parsed.Search,
                "Print the fastest placement that it finds for them")
      ->needs(Machines)
      ->excludes("--format");
  addTrainSettings(Plan);
  addReport();
  addAllExamples(Name);
}

void Parser::addSeries(CLI::App &Train) {
  Train
      .add_option_function<std::string>(
          "--seeds",
          [this](const std::string &Text) { Parsed.Seeds = parseSeeds(Text); },
          "A run for each of these seeds, such as 1,2,3 or 0-9, and their mean")
      ->type_name("LIST")
      ->needs("--out")
      ->excludes("--seed", "--trace");
  Train
      .add_option("--folds", Parsed.Folds,
                  "A run for each fold of a cross-validation, and their mean")
      ->type_name("K")
      ->check(CLI::Range(2, data::Fold::MostFolds))
      ->needs("--out")
      ->excludes("--fold", "--trace");
}

void Parser::addReport() {
  CLI::App &Report =
      *App.add_subcommand("report", "Make a web page of training runs");
  Report.callback([this] { Parsed.Chosen = Command::Report; });
  Report.add_option("runs", Parsed.Runs, "Run folders")
      ->type_name("RUN")
      ->take_all()
      ->required();
  addPath(Report, "-o,--out", Parsed.Out, "FILE",
          "The HTML file; by default standard output");
}

void Parser::addAllExamples(const std::string &Name) {
  const std::map<std::string, std::vector<const char *>> Examples = {
      {"train",
       {"--data tables --out first",
        "--data tables --out first --resume --epochs 300",
        "--data tables --out series --seeds 0-4 --folds 10",
        "--data tables --batch-size 512 --fanout 15,10 --lr 0.003"}},
      {"eval", {"--data tables --weights first"}},
      {"predict",
       {"--data tables --weights first --out predictions",
        "--data tables --weights first --out arrays --format npy"}},
      {"grad", {"--data tables --out gradients.safetensors"}},
      {"plan",
       {"--data tables --batch-size 512 --fanout 15,10",
        "--data tables --format dot > step.dot"}},
      {"report", {"first --out report.html", "runs/* > comparison.html"}}};
  std::vector<std::string> Firsts;
  for (CLI::App *Command : App.get_subcommands(nullptr)) {
    std::vector<std::string> Lines;
    for (const char *Rest : Examples.at(Command->get_name()))
      Lines.push_back(Name + " " + Command->get_name() + " " + Rest);
    addExamples(*Command, Lines);
    Firsts.push_back(Lines.front());
  }
  addExamples(App, Firsts);
}

CLI::Option *Parser::addPath(CLI::App &To, const char *Flag,
                             std::filesystem::path &Path, const char *Type,
                             const char *Help) {
  auto Store = [&Path, Flag](const std::string &Text) {
    if (Text.empty())
      throw UsageError(std::string(Flag) + ": the path is empty");
    Path = Text;
  };
  return To.add_option_function<std::string>(Flag, Store, Help)
      ->type_name(Type);
}

CLI::App &Parser::addCommand(Command Which, const char *Name,
                             const char *Help) {
  CLI::App &Added = *App.add_subcommand(Name, Help);
  Added.callback([this, Which] { Parsed.Chosen = Which; });
  addPath(Added, "--data", Parsed.Data, "DIR", "A table folder or a store")
      ->required();
  CLI::Option *Weights = addPath(Added, "--weights", Parsed.Weights, "FILE",
                                 "A safetensors file or a run folder");
  if (Which != Command::Eval && Which != Command::Predict)
    Added
        .add_flag("--partial-weights", Parsed.PartialWeights,
                  "Load the weights that fit, and start the rest afresh")
        ->needs(Weights);
  Added
      .add_option("--encoding", Parsed.Encoding,
                  "That of text with no byte-order mark; the default is the "
                  "model's, or UTF-8")
      ->type_name("NAME");
  Added.add_option("--device", Parsed.Device, "The default is auto")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
  Added.add_option("--threads", Parsed.Threads, "By default one for each core")
      ->check(CLI::Range(1, MaxThreads));
  Added.add_option("--seed", Seed, "The default is 0")->type_name("N");
  Added
      .add_option("--ranks", Ranks,
                  "Processes that share each batch: one for each GPU")
      ->check(CLI::Range(1, MaxRanks));
  Added
      .add_option("--rank-timeout", Parsed.RankTimeout,
                  "End the job if a rank waits this long; the default is 300")
      ->type_name("SECONDS")
      ->check(CLI::PositiveNumber);
  Added
      .add_option("--memory-limit", Parsed.MemoryLimit,
                  "The most of the device's memory to use, such as 8GiB")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->type_name("SIZE");
  Added
      .add_option("--feature-cache", Parsed.FeatureCache,
                  "Keep sampled features on the host, and this share of their "
                  "rows on the device")
      ->type_name("SHARE")
      ->check(CLI::Range(0.0, 1.0));
  addSettings(Added, BatchFlags);
  if (Which != Command::Predict)
    addSettings(Added, FoldFlags);
  return Added;
}

void Parser::addSettings(CLI::App &To, std::span<const SettingFlag> Flags) {
  for (const SettingFlag &Flag : Flags) {
    auto Store = [this, Flag](const std::vector<std::string> &Values) {
      for (const std::string &Text : Values) {
        size_t Equals = Flag.Type[0] == '[' ? Text.rfind('=') : Text.npos;
        Parsed.Settings.push_back(
            {Flag.Key, Equals == Text.npos ? "" : Text.substr(0, Equals),
             withWholePath(Flag, Text.substr(Equals + 1))});
      }
      return true;
    };
    To.add_option(flagFor(Flag.Key), CLI::callback_t(Store), Flag.Help)
        ->type_name(Flag.Type)
        ->take_all();
  }
}

void Parser::addTrainSettings(CLI::App &To) {
  addSettings(To, TrainFlags);
  To.get_option("--balance")->excludes("--replay-shares");
}

std::optional<Arguments> Parser::parse(int Count, const char *const *Words) {
  try {
    App.parse(Count, Words);
  } catch (const CLI::Success &Help) {
    App.exit(Help);
    return std::nullopt;
  } catch (const CLI::ParseError &Mistake) {
    throw UsageError(
        App.get_subcommands().empty()
            ? "expected a command: train, eval, predict, grad, plan or report"
            : Mistake.what());
  }
  Parsed.Words = std::span(Words, Count).subspan(1);
  Parsed.Ranks = Ranks.value_or(1);
  Parsed.RanksAreGiven = Ranks.has_value();
  if (Ranks != 1)
    Parsed.Launched = launchedRank();
  if (std::isnan(Parsed.RankTimeout) ||
      std::isnan(Parsed.FeatureCache.value_or(0)))
    throw UsageError("--rank-timeout and --feature-cache take numbers");
  // CLI11 would read 010 as octal, and wrap a negative number.
  if (Seed && !parseExactly(*Seed, Parsed.Seed.emplace()))
    throw UsageError(
        "--seed: expected a whole number from 0 to 2^64 - 1, not " +
        quote(*Seed));
  return Parsed;
}

} // namespace

std::optional<Arguments> parseCommandLine(int Count, const char *const *Words) {
  // `gnnc report` runs the runtime by itself.
  std::string Name = Count > 0 ? Words[0] : "";
  return Parser(Name.ends_with("/gnnc-runtime") ? "gnnc" : Name)
      .parse(Count, Words);
}

} // namespace gnnc
